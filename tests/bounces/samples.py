"""Small reports, shaped as RFC 3464 and RFC 5965 describe them."""

from tests.emails import REFERENCE

RETURNED = f"X-Notification-Reference: {REFERENCE}\nTo: Ann <ann@example.com>\n"


def block(status="5.1.1", diagnostic="550 User unknown", action="failed", recipient="ann@example.com"):
    said = f"Diagnostic-Code: smtp; {diagnostic}\n" if diagnostic else ""
    return f"Final-Recipient: rfc822; {recipient}\nAction: {action}\nStatus: {status}\n{said}"


def report(*blocks, kind="delivery-status", to="orders@shop.example.com", returned=RETURNED, words="Sorry."):
    fields = "\n".join(blocks or [block()])
    return (
        f"From: MAILER-DAEMON@mx.example.com\nTo: {to}\nSubject: Undelivered\n"
        f'Content-Type: multipart/report; report-type={kind}; boundary="b"\n\n'
        f"--b\n\n{words}\n\n"
        f"--b\nContent-Type: message/{kind}\n\nReporting-MTA: dns; mx.example.com\n\n{fields}\n"
        f"--b\nContent-Type: text/rfc822-headers\n\n{returned}\n--b--\n"
    ).encode()
