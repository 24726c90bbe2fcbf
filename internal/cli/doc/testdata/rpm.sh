# Gives a throwaway root the package hello for dnf.
mkdir -p /srv/rpms /etc/yum.repos.d /etc/dnf/vars
cd /srv/rpms
echo 1 >/etc/dnf/vars/releasever
printf 'Name: hello\nVersion: 1.0\nRelease: 1\nSummary: t\nLicense: MIT\nBuildArch: noarch\n%%description\nt\n%%files\n' >spec
rpmbuild --quiet -bb --define '_rpmdir /srv/rpms' spec
createrepo_c -q .
rpm --initdb
printf '[local]\nname=Local\nbaseurl=file:///srv/rpms\ngpgcheck=0\n' >/etc/yum.repos.d/local.repo
