"""Real servers on loopback. `install.sh` installs them."""

import base64
import getpass
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
import urllib.parse
import urllib.request
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from world import Clone, git

GITEA = shutil.which("gitea") or str(Path(__file__).parents[3] / ".venv/servers/bin/gitea")
SSHD = "/usr/sbin/sshd"
PASSWORD = "only-for-this-test"
GITEA_SETTINGS = """\
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[repository]
DISABLED_REPO_UNITS = repo.actions, repo.packages
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


def require(program):
    if not os.path.exists(program):
        pytest.fail(f"{program} is missing. Run tests/live/remotes/install.sh.", pytrace=False)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(command, port, log, **options):
    with open(log, "ab") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, **options)
    try:
        give_up = time.monotonic() + 180
        while not is_listening(port):
            assert process.poll() is None and time.monotonic() < give_up, Path(log).read_text()
            time.sleep(0.1)
        yield
    finally:
        process.kill()
        process.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def new_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(path)


class Gitea:
    """`ann` owns the repositories, and `bob` and `cat` are her teammates."""

    def __init__(self, port, folder):
        self._database = f"{folder}/data/gitea.db"
        self.address = f"127.0.0.1:{port}"
        self.tokens = {}
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def api(self, method, path, user="ann", **body):
        login = base64.b64encode(f"{user}:{self.tokens.get(user, PASSWORD)}".encode()).decode()
        headers = {"Content-Type": "application/json", "Authorization": f"Basic {login}"}
        url = f"http://{self.address}/api/v1/{path}"
        request = urllib.request.Request(url, json.dumps(body).encode(), headers, method=method)
        with self._opener.open(request, timeout=120) as response:
            return json.loads(response.read() or "null")

    def log_in(self, user):
        made = self.api("POST", f"users/{user}/tokens", user, name="tests", scopes=["all"])
        self.tokens[user] = made["sha1"]

    def trust(self, user, key):
        """Gitea accepts an SSH key's signatures once its owner has proved that they hold it.

        The API has no call for that proof, so it is noted in the database.
        """
        self.api("POST", "user/keys", user, title="signing", key=Path(f"{key}.pub").read_text())
        with closing(sqlite3.connect(self._database)) as database, database:
            database.execute("UPDATE public_key SET verified = 1")

    def repository(self, access="write", has_code=True):
        """A new private one, as owner/name. `access` is bob's."""
        options = {"private": True, "auto_init": has_code, "default_branch": "main"}
        name = self.api("POST", "user/repos", name=f"app{os.urandom(3).hex()}", **options)
        self.api("PUT", f"repos/{name['full_name']}/collaborators/bob", permission=access)
        return name["full_name"]

    def page(self, link, user):
        """Return a web page as a user sees it."""
        login = urllib.parse.urlencode({"user_name": user, "password": PASSWORD}).encode()
        browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
        )
        browser.open(f"http://{self.address}/user/login", login, timeout=60).close()
        with browser.open(link, timeout=60) as response:
            return response.read().decode()

    def url(self, repository, user=None):
        login = f"{user}:{self.tokens[user]}@" if user else ""
        return f"http://{login}{self.address}/{repository}.git"


@pytest.fixture(scope="session")
def gitea():
    require(GITEA)
    port = free_port()
    user = "nobody" if os.getuid() == 0 else getpass.getuser()  # Gitea is not to run as root.
    with tempfile.TemporaryDirectory(prefix="gitmemo-gitea-") as folder:
        program = shutil.copy(GITEA, folder)
        settings = Path(folder, "app.ini")
        settings.write_text(GITEA_SETTINGS.format(user=user, port=port))
        for path in (folder, settings):
            shutil.chown(path, user)
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "USER": user}
        options = {"env": environment, "cwd": folder, "user": user if os.getuid() == 0 else None}
        command = [program, "--work-path", folder, "--config", settings]
        with serving([*command, "web"], port, f"{folder}/log.txt", **options):
            server = Gitea(port, folder)
            for name in ("ann", "bob", "cat"):
                account = ["--username", name, "--email", f"{name}@example.com"]
                login = ["--password", PASSWORD, "--must-change-password=false"]
                create = [*command, "admin", "user", "create", *account, *login]
                subprocess.run(create, check=True, capture_output=True, **options)
                server.log_in(name)
            yield server


@pytest.fixture
def app(gitea):
    return gitea.repository()


class OpenSSH:
    """It accepts `key`, and asks anyone else for a password."""

    def __init__(self, folder):
        self.port = free_port()
        self._folder = folder
        self.key = new_key(folder / "client")
        host_key = new_key(folder / "host")
        self.known_hosts = folder / "known_hosts"
        self.known_hosts.write_text(f"[127.0.0.1]:{self.port} {(folder / 'host.pub').read_text()}")
        (folder / "sshd_config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {host_key}\nPidFile none\n"
            f"AuthorizedKeysFile {self.key}.pub\nStrictModes no\nUsePAM no\nPermitUserRC no\n"
            f"AllowUsers {getpass.getuser()}\nDisableForwarding yes\nSetEnv HOME={folder}\n"
        )

    def running(self):
        if os.getuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)  # The package's service would make it.
        command = [SSHD, "-D", "-e", "-f", self._folder / "sshd_config"]
        return serving(command, self.port, self._folder / "log.txt")

    def url(self, path):
        return f"ssh://{getpass.getuser()}@127.0.0.1:{self.port}{path}"

    def command(self, key=None, known_hosts=None):
        return (
            f"ssh -F /dev/null -i {key or self.key} -o IdentitiesOnly=yes -o IdentityAgent=none "
            f"-o UserKnownHostsFile={known_hosts or self.known_hosts} "
            "-o KexAlgorithms=curve25519-sha256"
        )


@pytest.fixture
def openssh(tmp_path_factory):
    require(SSHD)
    return OpenSSH(tmp_path_factory.mktemp("sshd"))


@pytest.fixture
def key(tmp_path):
    return new_key(tmp_path / "key")


@pytest.fixture
def clone(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")

    def make(user, url, *options, machine=""):
        name = user + machine
        identity = ("-c", f"user.name={user}", "-c", f"user.email={user}@example.com")
        git(tmp_path, "clone", "--quiet", *identity, *options, url, name)
        return Clone(tmp_path / name, tmp_path / f"{name}-home")

    return make
