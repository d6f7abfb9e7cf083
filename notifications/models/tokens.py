from django.db import models


class ApiToken(models.Model):
    class Meta:
        default_permissions = ("view",)
