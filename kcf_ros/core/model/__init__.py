"""Where is the target? The window, features, filters, colour and scale."""
