from django.db import models


class BulkAction(models.Model):
    class Meta:
        default_permissions = ("view",)
