"""The page behind a marketing email's unsubscribe link, and the target of one-click POSTs (RFC 8058)."""

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import path
from django.utils import timezone
from django.utils.translation.trans_real import parse_accept_lang_header
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods
from yarl import URL

from notifications.addresses import mask
from notifications.conf import settings
from notifications.http.serving import never_atomic
from notifications.ledger.suppressions import in_force
from notifications.models import Intent
from notifications.operations.suppressions import unsubscribe
from notifications.rendering.locales import normalise_locale
from notifications.states import Channel, Purpose, SuppressionReason

_WORDS = {
    "en": {
        "ask": ("Unsubscribe?", "You will get no more marketing email from us."),
        "done": ("You are unsubscribed", "You will get no more marketing email from us."),
        "unknown": ("This link does not work", "Please use the link in a more recent email, or contact us."),
        "form": ("Unsubscribe", "Messages about your orders and your account will still reach you."),
    },
    "de": {
        "ask": ("Abmelden?", "Sie erhalten dann keine Werbe-E-Mails mehr von uns."),
        "done": ("Sie sind abgemeldet", "Sie erhalten keine Werbe-E-Mails mehr von uns."),
        "unknown": (
            "Dieser Link funktioniert nicht",
            "Bitte nutzen Sie den Link in einer neueren E-Mail oder schreiben Sie uns.",
        ),
        "form": ("Abmelden", "Nachrichten zu Ihren Bestellungen und Ihrem Konto erreichen Sie weiterhin."),
    },
}
# The address of the page is its only secret, so it loads nothing and tells nobody where it is.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Robots-Tag": "noindex",
}


@never_atomic
@login_not_required
@csrf_exempt  # a mailbox provider's POST carries no cookie
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def page(request: HttpRequest, region: str, token: str) -> HttpResponse:
    if (found := _find(region, token)) is None:
        return _respond(request, "unknown")
    using, intent = found
    if request.method == "POST":
        unsubscribe(using, intent)
    theirs = in_force(using, timezone.now()).filter(address_digest=str(intent.address_digest))
    is_done = theirs.filter(reason=SuppressionReason.UNSUBSCRIBE).exists()
    return _respond(request, "done" if is_done else "ask", intent.locale, mask(intent.destination))


def _find(recorded_region: str, token: str) -> tuple[str, Intent] | None:
    for region in settings().regions:
        if settings().belongs_to(recorded_region, region):
            using = settings().database_of(region)
            marketing = Intent.objects.using(using).filter(channel=Channel.EMAIL, purpose=Purpose.MARKETING)
            for intent in marketing.filter(token=token, address_digest__isnull=False).defer("context"):
                return using, intent
    return None


def _respond(request: HttpRequest, step: str, locale: str = "", address: str = "") -> HttpResponse:
    accepted = [tag for tag, _ in parse_accept_lang_header(request.headers.get("Accept-Language", ""))]
    tags = (normalise_locale(tag).partition("-")[0] for tag in (locale, *accepted, settings().default_locale))
    language = next((tag for tag in tags if tag in _WORDS), "en")
    (title, text), (button, reassurance) = _WORDS[language][step], _WORDS[language]["form"]
    context = {
        "step": step,
        "language": language,
        "site": URL(settings().site_url).host,
        "address": address,
        "title": title,
        "text": text,
        "button": button,
        "reassurance": reassurance,
    }
    html = render_to_string("notifications/unsubscribe.html", context)
    return HttpResponse(html, status=404 if step == "unknown" else 200, headers=_HEADERS)


urlpatterns = [path("unsubscribe/<slug:region>/<slug:token>", page, name="unsubscribe")]
