"""Showing an email's HTML, which is other people's markup, without running or fetching anything."""

from django.http import HttpResponse

# A response of its own, because an inline frame would inherit the host's policy and lose its styles.
_HEADERS = {
    "Content-Security-Policy": (
        "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "X-Frame-Options": "SAMEORIGIN",
    "X-DNS-Prefetch-Control": "off",
    "Referrer-Policy": "no-referrer",
}
# The sandbox forbids new windows, so this leaves links without effect.
_INERT_LINKS = '<!DOCTYPE html><base target="_blank">'


def framed(html: str) -> HttpResponse:
    return HttpResponse(_INERT_LINKS + html, content_type="text/html; charset=utf-8", headers=_HEADERS)
