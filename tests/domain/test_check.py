import base64

import pytest
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicNumbers
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from notifications.domain.check import check_domain
from notifications.exceptions import UnreadableInput

DOMAIN = "mail.shop.co.uk"
KEY = f"s1._domainkey.{DOMAIN}"
POLICY = "_dmarc.shop.co.uk"
REJECT = "v=DMARC1; p=reject; rua=mailto:dmarc@shop.co.uk"


def rsa_record(bits):
    key = RSAPublicNumbers(65537, 2**bits - 1).public_key()
    return (
        "v=DKIM1; p="
        + base64.b64encode(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).decode()
    )


SOUND = {
    DOMAIN: ["site-verification=1", "v=spf1 include:spf.example.net -all"],
    "spf.example.net": ["v=spf1 ip4:192.0.2.0/24 ip6:2001:db8::/32 ~all"],
    "open.example.net": ["v=spf1 all"],
    KEY: [rsa_record(2048)],
    POLICY: [REJECT],
}


@pytest.fixture
def check(resolver_for):
    def run(changes, **options):
        return check_domain(DOMAIN, resolver=resolver_for(SOUND | changes), **{"selectors": ["s1"]} | options)

    return run


def test_a_sound_domain_is_all_ok(check):
    assert [(finding.check, finding.level) for finding in check({})] == [
        (name, "ok") for name in ("SPF", "DKIM", "DMARC", "alignment", "alignment")
    ]


@pytest.mark.parametrize(
    ("name", "records", "level", "words"),
    [
        (DOMAIN, [], "problem", "no SPF record"),
        (DOMAIN, ["v=spf10 a -all"], "problem", "no SPF record"),
        (DOMAIN, ["v=spf1 a -all", "v=spf1 mx -all"], "problem", "2 SPF records"),
        (DOMAIN, ["v=spf1 a +all"], "problem", "+all"),
        (DOMAIN, ["v=spf1 include:open.example.net -all"], "problem", "+all"),
        (DOMAIN, ["v=spf1 -all"], "problem", "no server"),
        (DOMAIN, ["v=spf1 a"], "warning", "neutral"),
        (DOMAIN, ["v=spf1 " + "a " * 10 + "-all mx"], "ok", "10 of 10"),
        (DOMAIN, ["v=spf1 " + "a " * 10 + "mx/24 -all"], "problem", "more than 10"),
        (DOMAIN, [f"v=spf1 include:{DOMAIN} -all"], "problem", "includes itself"),
        (DOMAIN, ["v=spf1 redirect=spf.example.net"], "ok", "1 of 10"),
        (DOMAIN, ["v=spf1 include:gone.example.net -all"], "problem", "gone.example.net has no"),
        (DOMAIN, ["v=spf1 ip4:192.0.2.999 -all"], "problem", "invalid term"),
        (DOMAIN, ["v=spf1 include: spf.example.net -all"], "problem", "invalid term"),
        (KEY, None, "problem", "no DKIM key"),
        (KEY, ["v=DKIM1; p="], "problem", "revoked"),
        (KEY, [rsa_record(2048)[:255]], "problem", "cut short"),
        (KEY, [rsa_record(1024)], "warning", "1024-bit"),
        (KEY, [rsa_record(512)], "problem", "512-bit"),
        (KEY, [rsa_record(2048) + "; t=y"], "warning", "test mode"),
        (KEY, ["k=ed25519; p=" + "A" * 43 + "="], "ok", "Ed25519"),
        (POLICY, None, "problem", "no DMARC record"),
        (POLICY, [REJECT, "v=DMARC1; p=none"], "problem", "2 records"),
        (POLICY, ["v=DMARC1; p=block"], "problem", "no valid policy"),
        (POLICY, [REJECT + "; sp=none"], "warning", "sp=none"),
        (POLICY, [REJECT + "; pct=10"], "warning", "pct"),
        (f"_dmarc.{DOMAIN}", ["v=DMARC1; p=quarantine; sp=none"], "ok", " p=quarantine"),
    ],
)
def test_each_record_is_judged_and_each_fault_has_a_fix(check, name, records, level, words):
    [finding] = [finding for finding in check({name: records}) if words in finding.found]
    assert finding.level == level
    assert bool(finding.fix) == (level != "ok")


@pytest.mark.parametrize(
    ("name", "failure"),
    [(DOMAIN, "timeout"), *((name, "servfail") for name in ("spf.example.net", KEY, f"_dmarc.{DOMAIN}"))],
)
def test_no_answer_is_not_a_missing_record(check, name, failure):
    [finding] = [finding for finding in check({name: failure}) if finding.level != "ok"]
    assert finding.level == "warning"
    assert f"did not answer for {name}" in finding.found


@pytest.mark.parametrize(
    ("other", "tags", "levels"),
    [
        ("bounce.shop.co.uk", "", ["ok", "ok"]),
        ("bounce.shop.co.uk", "; aspf=s", ["warning", "ok"]),
        ("bounce.shop.co.uk", "; aspf=s; adkim=s", ["warning", "warning", "problem"]),
        ("provider.co.uk", "", ["warning", "warning", "problem"]),
    ],
)
def test_alignment_follows_the_policys_mode_and_the_public_suffix_list(check, other, tags, levels):
    key = f"s1._domainkey.{other}"
    zone = {POLICY: [REJECT + tags], other: SOUND[DOMAIN], key: SOUND[KEY]}
    findings = check(zone, envelope_domain=other, selectors=[key])
    assert [finding.level for finding in findings if finding.check == "alignment"] == levels


def test_without_selectors_dmarc_is_not_declared_impossible(check):
    assert "not known to pass" in check({DOMAIN: None}, selectors=[])[-1].found


def test_an_address_in_place_of_a_domain_is_refused(check):
    with pytest.raises(UnreadableInput, match="envelope domain"):
        check({}, envelope_domain="bounces@shop.co.uk")
