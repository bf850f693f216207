import hashlib


def digest(text: str) -> str:
    return digest_of(text.encode(errors="surrogatepass"))


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]
