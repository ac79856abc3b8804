"""The host names that the fake answers to."""

import ipaddress

LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
PROVIDER_HOSTS = ("api.openai.com", "auth.openai.com", "chatgpt.com", "auth.x.ai", "cli-chat-proxy.grok.com")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
