"""Connecting DeepSeek Harness (DSH). The plugin itself is in clients/dsh."""
