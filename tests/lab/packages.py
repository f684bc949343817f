"""A package source on a lab host itself, with an upgrade waiting in it."""

import contextlib

_OFFER = r"""
mkdir -p /srv/packages && cd /srv/packages
for version in 1 2; do
    mkdir -p $version/DEBIAN && chmod 755 $version/DEBIAN
    printf 'Package: lab-fix\nVersion: %s\nArchitecture: all\nMaintainer: lab\nDescription: a patch\n' \
        $version >$version/DEBIAN/control
    dpkg-deb --build $version
done
dpkg --install 1.deb
{ cat 2/DEBIAN/control; echo "Filename: ./2.deb"; echo "Size: $(stat -c %s 2.deb)"
  echo "SHA256: $(sha256sum <2.deb | cut -c-64)"; } >Packages
mv /etc/apt/sources.list /etc/apt/sources.list.kept
echo 'deb [trusted=yes] file:/srv/packages ./' >/etc/apt/sources.list
"""
_WITHDRAW = "dpkg --purge lab-fix; rm -rf /srv/packages; mv /etc/apt/sources.list.kept /etc/apt/sources.list"


@contextlib.contextmanager
def upgrade_offered(lab, hosts):
    with contextlib.ExitStack() as stack:
        for host in hosts:
            stack.enter_context(lab.altered(host, _OFFER, _WITHDRAW))
        yield


def is_upgraded(lab, host):
    return lab.ssh(host, "dpkg-query --show --showformat='${Version}' lab-fix").stdout == "2"
