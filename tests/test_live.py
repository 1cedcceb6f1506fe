"""Opt-in: small jobs on real models. Each spends real money, up to its budget."""

import os

import pytest

from tests.support.repos import CHECK

pytestmark = [pytest.mark.live, pytest.mark.timeout(1200)]

PROVIDERS = ("ANTHROPIC", "OPENAI")


def without_scripted_models(stack):
    return {name: value for name, value in stack.env.items() if not name.startswith(PROVIDERS)}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_hosted_model_fixes_a_small_bug(own_stack, repo, provider):
    if not os.environ.get(f"{provider}_API_KEY"):
        pytest.skip(f"needs {provider}_API_KEY")
    theirs = {name: value for name, value in os.environ.items() if name.startswith(provider)}
    env = without_scripted_models(own_stack) | theirs
    status = own_stack.json(
        "run", "double() must double", "--check", CHECK, "--usd", 3, cwd=repo, env=env, code=3
    )
    assert status["gates"][0]["kind"] == "deliver", status


def test_a_very_weak_model_ends_at_a_gate_and_is_never_accepted(own_stack, repo):
    """Serve one with `transformers serve HuggingFaceTB/SmolLM2-135M-Instruct`."""
    if not (url := os.environ.get("WEAK_MODEL_URL")):
        pytest.skip("needs WEAK_MODEL_URL, such as http://127.0.0.1:8000/v1")
    model = "weak:HuggingFaceTB/SmolLM2-135M-Instruct"
    with (own_stack.home / "settings.toml").open("a") as settings:
        settings.write(f'"{model}" = {{ input = 0, output = 0 }}\n')
        settings.write(f'[providers.weak]\napi = "chat"\nbase_url = "{url}"\nmax_output_tokens = 200\n')
        settings.write(f'[models]\nmaker = "{model}"\nverifier = "{model}"\n')
    env = without_scripted_models(own_stack)
    status = own_stack.json("run", "double() must double", "--check", CHECK, cwd=repo, env=env, code=3)
    assert status["gates"][0]["kind"] == "escalation", status
