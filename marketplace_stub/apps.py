from django.apps import AppConfig


class MarketplaceConfig(AppConfig):
    name = "marketplace_stub"
    verbose_name = "Marketplace"

    def ready(self) -> None:
        from marketplace_stub import receivers  # noqa: F401 - connects the save hooks
