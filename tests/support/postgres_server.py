"""A real PostgreSQL server on a free port, a standby of it, and PgBouncer in front of it."""

import itertools
import os
import shutil
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psycopg

from tests.support.needs import require
from tests.support.server_process import ServerProcess

_DEBIAN = sorted(
    Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name)
)
_PATH = os.pathsep.join([os.environ["PATH"], *map(str, reversed(_DEBIAN)), "/usr/sbin"])
INITDB = shutil.which("initdb", path=_PATH)
PGBOUNCER = shutil.which("pgbouncer", path=_PATH)

# Neither program runs as root.
_USER = {"user": "nobody", "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}
ROLE = "agent"  # no superuser; it owns the database of the same name


class _Service(ServerProcess):
    def __init__(self):
        super().__init__(**_USER)

    @property
    def url(self):
        return f"postgresql://{ROLE}@127.0.0.1:{self.port}/{ROLE}"

    def send_signal(self, number):
        """To the server and all of its children, each of which has a process group of its own."""
        self.process.send_signal(signal.SIGSTOP)
        listing = subprocess.run(["pgrep", "-P", str(self.process.pid)], capture_output=True)
        for pid in (*map(int, listing.stdout.split()), self.process.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def _is_ready(self):
        with suppress(psycopg.OperationalError), self._connect():
            return True
        return False


class PostgresServer(_Service):
    """Set up as toollatch wants. With `standby_of`, it streams from that server."""

    def __init__(self, standby_of=None):
        require(INITDB, "needs PostgreSQL's initdb on PATH or in /usr/lib/postgresql")
        super().__init__()
        self._programs = Path(INITDB).resolve().parent
        self._schemas = itertools.count()
        self._is_new = standby_of is None
        if standby_of:
            source = ("-h", "127.0.0.1", "-p", str(standby_of.port), "-U", "postgres")
            self._run("pg_basebackup", *source, "-R", "--checkpoint=fast")
        else:
            self._run("initdb", "-U", "postgres", "-A", "trust", "--no-locale", "-E", "UTF8")

    def __exit__(self, *exception):
        if self.process and self.process.poll() is None:  # a kill would leave shared memory behind
            self.send_signal(signal.SIGCONT)
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()
        super().__exit__(*exception)

    def start(self):
        super().start()
        if self._is_new:
            self._is_new = False
            self.sql(f"CREATE ROLE {ROLE} LOGIN", database="postgres")
            self.sql(f"CREATE DATABASE {ROLE} OWNER {ROLE}", database="postgres")
        return self

    def new_url(self):
        """Of an empty store."""
        return f"{self.url}?schema=test_{next(self._schemas)}"

    def sql(self, statement, *parameters, database=ROLE):
        """As the superuser."""
        with self._connect(database) as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

    def set(self, name, value):
        self.sql(f"ALTER SYSTEM SET {name} = '{value}'")
        self.sql("SELECT pg_reload_conf()")
        while self.sql(f"SHOW {name}") != [(value,)]:
            time.sleep(0.01)

    def require_tls(self, certificates):
        """Every role but the superuser must then use it, and show a certificate."""
        for name, path in {"server.key": certificates.pem, "root.crt": certificates.ca}.items():
            copy = shutil.copy(path, self.folder / "data" / name)
            if _USER:
                shutil.chown(copy, _USER["user"])
        (self.folder / "data/pg_hba.conf").write_text(
            "host all postgres all trust\nhostssl all all all trust clientcert=verify-ca\n"
        )
        self.sql("ALTER SYSTEM SET ssl_cert_file = 'server.key'")
        self.sql("ALTER SYSTEM SET ssl_ca_file = 'root.crt'")
        self.set("ssl", "on")

    def _connect(self, database="postgres"):
        url = f"postgresql://postgres@127.0.0.1:{self.port}/{database}?connect_timeout=60"
        return psycopg.connect(url, autocommit=True)

    def _run(self, program, *arguments):
        command = [self._programs / program, "-D", "data", "--no-sync", *arguments]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **_USER)

    def _command(self):
        settings = ["listen_addresses=127.0.0.1", "dynamic_shared_memory_type=mmap"]
        options = [word for setting in settings for word in ("-c", setting)]
        return [self._programs / "postgres", "-D", "data", "-p", str(self.port), "-k", "", *options]


class PgBouncer(_Service):
    """In transaction mode, and it gives each transaction the next of its connections."""

    def __init__(self, server):
        require(PGBOUNCER, "needs pgbouncer")
        super().__init__()
        self._server = server

    def _connect(self):
        return psycopg.connect(self.url, connect_timeout=60)

    def _command(self):
        (self.folder / "users").write_text(f'"{ROLE}" ""\n')
        (self.folder / "ini").write_text(
            f"[databases]\n{ROLE} = host=127.0.0.1 port={self._server.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users\npool_mode = transaction\n"
            "server_round_robin = 1\nserver_reset_query_always = 1\n"
        )
        return [PGBOUNCER, "ini"]
