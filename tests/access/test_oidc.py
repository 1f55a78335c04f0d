"""Tokens from an identity provider."""

import json
import time

import jwt
import pytest

from access import Provider, new_key, with_token
from rest import ok, refused
from server import Server, eventually, refusal
from tables import Table, append, data, verdict

GRANTS = {"user:ana": ["read = *"], "group:etl": ["write = *"]}


@pytest.fixture
def provider():
    started = Provider()
    started.add_key("first")
    yield started
    started.stop()


@pytest.fixture
def start(guarded, provider):
    return lambda *flags: guarded(
        GRANTS, "--oidc-issuer", provider.issuer, "--oidc-audience", "firn", *flags
    )


def config(server, token):
    return with_token(server, token).rest.get("config")


def test_users_and_their_groups_get_their_grants(start, provider):
    table = Table(start()).create()
    server = table.server

    def verdicts(**claims):
        table.server = with_token(server, provider.token("first", **claims))
        return verdict(lambda: table.commit(append(data(str(claims))))), verdict(table.get)

    assert verdicts() == ("PERMISSION_DENIED", "OK")
    assert verdicts(sub="root") == verdicts(sub="etl") == ("PERMISSION_DENIED",) * 2
    assert verdicts(sub="bo", groups=["x", "etl"], aud=["other", "firn"]) == ("OK", "OK")
    assert table.history()[0].writer == "user:bo"


@pytest.mark.parametrize("algorithm", ["RS512", "PS256", "ES256", "EdDSA"])
def test_algorithms(start, provider, algorithm):
    provider.add_key("other", algorithm)
    server = start()
    ok(config(server, provider.token("other")))
    forged = jwt.encode(provider.claims(), new_key(algorithm), algorithm, {"kid": "other"})
    refused(config(server, forged), 401, text="signature is wrong")


def test_tokens_that_are_not_valid(start, provider):
    server, now = start(), time.time()
    for claims, why in [
        ({"exp": now - 60}, "expired"),
        ({"exp": None}, "'exp' is missing"),
        ({"exp": "never"}, "'exp' is not a number"),
        ({"nbf": now + 60}, "has not come"),
        ({"iss": provider.issuer + "/"}, "another issuer"),
        ({"aud": "other"}, "another audience"),
        ({"aud": None}, "another audience"),
        ({"sub": None}, "'sub' is missing"),
    ]:
        refused(config(server, provider.token("first", **claims)), 401, text=why)

    header, _, signature = provider.token("first").split(".")
    payload = provider.token("first", groups=["etl"]).split(".")[1]
    own = new_key("RS256")
    carried = {"jwk": jwt.get_algorithm_by_name("RS256").to_jwk(own.public_key(), True)}
    for token in [
        f"{header}.{payload}.{signature}",
        f"{header}.{payload}.",
        jwt.encode(provider.claims(), None, "none", {"kid": "first"}),
        jwt.encode(provider.claims(), "k" * 32, "HS256", {"kid": "first"}),
        jwt.encode(provider.claims(), own, "RS256", carried),
    ]:
        refused(config(server, token), 401)


def test_a_token_that_was_valid_expires(start, provider):
    server, token = start(), provider.token("first", exp=time.time() - 27)
    ok(config(server, token))
    eventually(lambda: config(server, token).status_code == 401)


def test_a_new_key_is_fetched_on_sight_but_made_up_ones_cost_few_fetches(start, provider):
    server = start()
    ok(config(server, provider.token("first")))
    provider.add_key("second")
    eventually(lambda: config(server, provider.token("second")).status_code == 200)

    key, before, begun = new_key("ES256"), provider.fetches, time.monotonic()
    for i in range(50):
        refused(config(server, jwt.encode(provider.claims(), key, "ES256", {"kid": str(i)})), 401)
    assert provider.fetches - before <= 1 + (time.monotonic() - begun) / 2


def test_keys_outlast_an_outage_but_not_their_withdrawal(start, provider):
    server, token = start("--oidc-refresh", "50ms"), provider.token("first")
    ok(config(server, token))
    provider.is_up = False
    eventually(lambda: "cannot get the identity provider's keys" in server.log.read_text())
    ok(config(server, provider.token("first", sub="bo")))
    provider.add_key("second")
    refused(config(server, provider.token("second")), 503, text="keys cannot be fetched")

    del provider.keys["first"]
    provider.is_up = True
    eventually(lambda: config(server, token).status_code == 401)
    ok(config(server, provider.token("second")))


def test_keys_in_a_file_and_other_claims(start, provider, tmp_path):
    (tmp_path / "jwks").write_text(json.dumps(provider.document("/keys")), "utf-8-sig")
    provider.is_up = False
    server = start("--oidc-jwks", tmp_path / "jwks", "--oidc-user-claim", "email")
    ok(config(server, provider.token("first", email="a@example.com")))
    refused(
        config(server, provider.token("first", email="a@example.com", email_verified=False)), 401
    )


def test_settings_that_cannot_be_safe(tmp_path):
    flags = ["--oidc-issuer", "http://provider.invalid", "--access-file", tmp_path / "access"]
    assert "--oidc-audience" in refusal(Server(tmp_path, *flags).command())
    assert "not an HTTPS URL" in refusal(Server(tmp_path, *flags, "--oidc-audience", "a").command())
