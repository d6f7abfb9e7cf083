"""DKIM public keys (RFC 6376), with the key sizes of RFC 8301 and the Ed25519 keys of RFC 8463."""

import base64

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPublicKey
from cryptography.hazmat.primitives.serialization import load_der_public_key
from dns.resolver import Resolver

from notifications.domain.findings import Finding, Level
from notifications.domain.lookups import tags_of, txt_records

_PUBLISH = "Publish the one TXT or CNAME record that your provider gives for this selector."


def check_dkim(resolver: Resolver, name: str) -> list[Finding]:
    """Checks the key at `name`, which is `SELECTOR._domainkey.DOMAIN`."""
    records = [tags for tags in map(tags_of, txt_records(resolver, name)) if "p" in tags]
    if len(records) != 1:
        return [Finding("DKIM", Level.PROBLEM, f"{name} has {len(records) or 'no'} DKIM keys.", _PUBLISH)]
    [tags] = records
    if not tags["p"]:
        return [Finding("DKIM", Level.PROBLEM, f"The key at {name} is revoked.", _PUBLISH)]
    try:
        findings = [_check_key(name, tags)]
    except (ValueError, UnsupportedAlgorithm):
        return [Finding("DKIM", Level.PROBLEM, f"The key at {name} is malformed or cut short.", _PUBLISH)]
    if "y" in _listed(tags.get("t", "")):
        findings.append(Finding("DKIM", Level.WARNING, f"{name} is in test mode.", "Remove t=y."))
    return findings


def _check_key(name: str, tags: dict[str, str]) -> Finding:
    if tags.get("v", "DKIM1") != "DKIM1":
        raise ValueError
    if "sha256" not in _listed(tags.get("h", "sha256")) or not {"*", "email"} & _listed(tags.get("s", "*")):
        return Finding("DKIM", Level.PROBLEM, f"{name} rules out SHA-256 or email.", "Remove h= and s=.")
    material = base64.b64decode("".join(tags["p"].split()), validate=True)
    kind = tags.get("k", "rsa")
    if kind == "ed25519":
        Ed25519PublicKey.from_public_bytes(material)
        return Finding("DKIM", Level.OK, f"{name} has an Ed25519 key.")
    key = load_der_public_key(material)
    if kind != "rsa" or not isinstance(key, RSAPublicKey):
        raise ValueError
    found = f"{name} has a {key.key_size}-bit RSA key."
    if key.key_size >= 2048:
        return Finding("DKIM", Level.OK, found)
    level = Level.WARNING if key.key_size >= 1024 else Level.PROBLEM
    return Finding("DKIM", level, found, "Rotate to a 2048-bit key.")


def _listed(value: str) -> set[str]:
    return {item.strip() for item in value.split(":")}
