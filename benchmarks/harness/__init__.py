"""What every benchmark shares: servers, interleaved rounds, meters and tables."""
