"""The usual design: one Celery task a message and an ORM ledger. Both kinds of connection are reused."""

import os
import threading

from celery import Celery
from django.core import mail
from django.db import transaction

from notifications.conf import EXAMPLE_SENDER

app = Celery("rival", broker=os.environ["REDIS_URL"], set_as_current=False)
app.conf.update(task_ignore_result=True, CELERY_DB_REUSE_MAX=1_000_000)
_thread = threading.local()


@app.task
def send(message_id: int) -> None:
    # The worker imports this module before it sets Django up.
    from benchmarks.rivals.models import Attempt, Message

    row = Message.objects.filter(id=message_id)
    with transaction.atomic():
        if not row.filter(state="pending").update(state="sending"):
            return
        attempt = Attempt.objects.create(message_id=message_id)
    message = row.get()
    if not hasattr(_thread, "smtp"):
        _thread.smtp = mail.get_connection()
        _thread.smtp.open()
    mail.send_mail(
        message.subject,
        message.text,
        EXAMPLE_SENDER,
        [message.address],
        html_message=message.html,
        connection=_thread.smtp,
    )
    with transaction.atomic():
        Attempt.objects.filter(id=attempt.id).update(accepted=True)
        row.update(state="sent")
