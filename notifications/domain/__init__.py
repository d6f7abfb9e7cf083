"""The sending domain: its DNS records, and the reports that receivers send about it."""
