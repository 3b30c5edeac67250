"""A Puppet environment of real modules, as Debian packs them."""

import json
import tempfile
from pathlib import Path

from fleets import write_files
from measure import once

NODE = "web1.example.com"
MODULES = ["apache", "concat", "stdlib"]
SITE = "include apache\napache::vhost { 'www.example.com': port => 80, docroot => '/srv/www' }\n"
RELEASE = {"full": "12.5", "major": "12", "minor": "5"}
FACTS = {
    "os": {"name": "Debian", "family": "Debian", "release": RELEASE, "selinux": {"enabled": False}},
    "networking": {"fqdn": NODE, "hostname": "web1", "domain": "example.com"},
    "clientversion": "7.23.0",
    "fqdn": NODE,
    "hostname": "web1",
    "id": "root",
    "kernel": "Linux",
    "lsbdistcodename": "bookworm",
    "operatingsystem": "Debian",
    "operatingsystemmajrelease": RELEASE["major"],
    "operatingsystemrelease": RELEASE["full"],
    "osfamily": "Debian",
    "path": "/usr/sbin:/usr/bin",
    "puppetversion": "7.23.0",
}


def environment(work: Path) -> Path:
    directory = work / "manifests"
    if not directory.exists():
        unfinished = Path(tempfile.mkdtemp(dir=work))
        once(["apt-get", "download", *(f"puppet-module-puppetlabs-{name}" for name in MODULES)], directory=unfinished)
        for package in list(unfinished.glob("*.deb")):
            once(["dpkg", "--extract", package, unfinished / "unpacked"])
        (unfinished / "modules").mkdir()
        for name in MODULES:
            unpacked = unfinished / f"unpacked/usr/share/puppet/modules.available/puppetlabs-{name}"
            unpacked.rename(unfinished / "modules" / name)
        write_files({"manifests/site.pp": SITE, f"facts/{NODE}.json": json.dumps(FACTS)}, unfinished)
        unfinished.rename(directory)
    return directory
