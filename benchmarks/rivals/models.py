from django.db import models


class Message(models.Model):
    address = models.TextField()
    subject = models.TextField()
    text = models.TextField()
    html = models.TextField()
    state = models.TextField(default="pending", db_index=True)


class Attempt(models.Model):
    message = models.ForeignKey(Message, models.CASCADE)
    started_at = models.DateTimeField(auto_now_add=True)
    accepted = models.BooleanField(null=True)
