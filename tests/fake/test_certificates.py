import stat

from click.testing import CliRunner
from cryptography import x509

from kogen_fake.cli import command


def test_certs_writes_a_constrained_authority_and_a_private_key(tmp_path):
    arguments = ["certs", "--dir", str(tmp_path), "--name", "fake", "--name", "10.0.0.2"]
    assert CliRunner().invoke(command, arguments).exit_code == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == [".gitignore", "ca.pem", "server-key.pem", "server.pem"]
    assert stat.S_IMODE((tmp_path / "server-key.pem").stat().st_mode) == 0o600
    pem = (tmp_path / "ca.pem").read_bytes()
    constraints = x509.load_pem_x509_certificate(pem).extensions.get_extension_for_class(x509.NameConstraints)
    assert constraints.critical
    assert {"fake", "10.0.0.2/32", "auth.x.ai"} <= {str(name.value) for name in constraints.value.permitted_subtrees}

    assert "--force" in CliRunner().invoke(command, arguments).output
    assert (tmp_path / "ca.pem").read_bytes() == pem
    CliRunner().invoke(command, [*arguments, "--force"])
    assert (tmp_path / "ca.pem").read_bytes() != pem
