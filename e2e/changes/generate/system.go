package generate

var (
	accounts = []string{"gen-ann", "gen-bob", "gen-old"}
	teams    = []string{"gen-dev", "gen-ops"}
	packages = []string{"gen-lib", "gen-app", "gen-tool"}
)

// SystemSetup is a script for sh -e that prepares a throwaway root for cases with [Options.System]. It leaves apt one
// source, a folder with versions 1 and 2 of three small packages, of which gen-app depends on gen-lib. Version 1 of
// gen-tool is installed, and there are an account gen-old and a group gen-ops.
const SystemSetup = `
rm -rf /etc/apt/sources.list.d/* /var/lib/apt/lists/*
mkdir -p /srv/gen-repo; cd /srv/gen-repo; : >Packages
for name in gen-lib gen-app gen-tool; do for version in 1 2; do
	rm -rf tree; mkdir -p tree/DEBIAN tree/usr/share/$name; echo $version >tree/usr/share/$name/version
	printf 'Package: %s\nVersion: %s\nArchitecture: all\nMaintainer: nobody\nDescription: for tests\n' $name $version >tree/DEBIAN/control
	[ $name != gen-app ] || echo 'Depends: gen-lib' >>tree/DEBIAN/control
	deb=${name}_$version.deb; dpkg-deb -Znone --build tree $deb >/dev/null
	{ cat tree/DEBIAN/control; printf 'Filename: ./%s\nSize: %s\nSHA256: %s\n\n' $deb $(wc -c <$deb) $(sha256sum <$deb | cut -c-64); } >>Packages
done; done
echo 'deb [trusted=yes] file:/srv/gen-repo ./' >/etc/apt/sources.list
apt-get -qq update; apt-get -qq install gen-tool=1 >/dev/null
groupadd gen-ops; useradd --create-home --groups gen-ops --comment Old gen-old
`

func (d *dice) systemChange() object {
	state := pick(d, "present", "present", "absent")
	switch d.IntN(6) {
	case 0:
		return object{"group": object{"name": pick(d, teams...), "state": state}}
	case 1, 2:
		args := object{"name": pick(d, accounts...), "state": state}
		if state == "absent" {
			args["remove"] = d.oneIn(2)
			return object{"user": args}
		}
		args["shell"], args["comment"] = pick(d, "/bin/sh", "/bin/bash"), pick(d, words...)
		if d.oneIn(2) {
			args["groups"], args["append"] = pick(d, teams...), d.oneIn(2)
		}
		return object{"user": args}
	case 3, 4:
		return object{"cron": object{"name": pick(d, words[:2]...), "job": "echo " + pick(d, words...), "minute": d.IntN(2), "state": state}}
	}
	return object{"apt": object{"name": pick(d, packages...), "state": pick(d, state, "latest")}}
}
