from django.db import models

EVERYONE = "00000000-0000-0000-0000-000000000000"


class SmsCount(models.Model):
    """How many SMS one number, or `EVERYONE`, was allowed on one UTC day."""

    pk = models.CompositePrimaryKey("day", "address_digest")
    day = models.DateField()
    address_digest = models.UUIDField()
    count = models.IntegerField()

    class Meta:
        default_permissions = ()


class CountedSms(models.Model):
    """An intent that has its allowance, so that asking again takes no second one."""

    intent_id = models.BigIntegerField(primary_key=True)
    day = models.DateField()

    class Meta:
        default_permissions = ()
