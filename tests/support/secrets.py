"""Made-up secrets. They are built here, so that no scanner takes this repository for a leak."""

import random
from string import ascii_letters, digits

HEX = "0123456789abcdef"


def made_up(length, alphabet=ascii_letters + digits, seed=0):
    return "".join(random.Random(f"{length} {seed}").choices(alphabet, k=length - 1)) + "7"


def github_token(seed=0):
    return "ghp_" + made_up(36, seed=seed)


def private_key(seed=0):
    kind = "OPENSSH PRIVATE KEY"
    lines = [made_up(70, seed=f"{seed} {line}") for line in range(4)]
    return "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----", ""])
