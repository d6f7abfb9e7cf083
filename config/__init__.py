"""The example project: a shop that has adopted `notifications`."""
