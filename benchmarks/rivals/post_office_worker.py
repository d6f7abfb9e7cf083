"""What `manage.py send_queued_mail` does, in a process that is already up when the backlog appears."""

import sys
import time

import django

if __name__ == "__main__":
    django.setup()
    from post_office.mail import get_queued, send_queued_mail_until_done

    lock_file, processes = sys.argv[1:]
    while True:
        if get_queued().exists():
            send_queued_mail_until_done(lock_file, int(processes))
        time.sleep(0.02)
