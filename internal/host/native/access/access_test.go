package access

import (
	"fmt"
	"os/user"
	"testing"

	"github.com/muster/muster/internal/host/module/moduletest"
	"github.com/muster/muster/internal/testbed"
)

func TestKnownHosts(t *testing.T) {
	testbed.Need(t, "ssh-keygen")
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDXvgkIQVUTOe4qPZgLRdLQvc4VSLRUxVWmmMBbQWDmu"
	edit := func(args string) string { return "known_hosts: {path: ./f, name: H, " + args + "}" }
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "add", Before: "# \xff\r\ng ssh-ed25519 G", Task: edit("key: h " + key), After: "# \xff\r\ng ssh-ed25519 G\r\nh " + key + "\r\n", Differs: "Ansible reads only UTF-8"},
		{Name: "replace", Before: "h ssh-ed25519 OLD\nh ssh-rsa R\n@revoked h ssh-ed25519 X\n", Task: edit("key: h " + key), After: "h ssh-rsa R\n@revoked h ssh-ed25519 X\nh " + key + "\n"},
		{Name: "scanned", Task: edit(`key: "# h:22\nh ssh-rsa R\nh ssh-dss D\n"`), After: "h ssh-rsa R\nh ssh-dss D\n", Differs: "Ansible takes one key"},
		{Name: "hashed", Task: edit("hash_host: yes, key: h " + key), Then: "grep -q '^|1|' f; ssh-keygen -f f -F h", Varies: "FILES key"},
		{Name: "remove hashed", Before: "h " + key + "\n", Given: "ssh-keygen -Hf f; echo g " + key + " >>f", Task: edit("state: absent"), After: "g " + key + "\n", Varies: "FILES"},
		{Name: "remove one", Before: "h " + key + "\nh b B\n", Task: edit("state: absent, key: h " + key), After: "h b B\n"},
		{Name: "port", Before: "[h]:2 " + key + "\nh " + key + "\n", Task: "known_hosts: {path: ./f, name: '[h]:2', state: absent}", After: "h " + key + "\n", Varies: "FILES"},
		{Name: "another's key", Task: edit("key: g " + key), Fails: "does not match"},
	})
}

func TestAuthorizedKey(t *testing.T) {
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	edit := func(args string) string {
		return fmt.Sprintf("authorized_key: {user: '%s', path: d/keys, %s}", me.Username, args)
	}
	given := func(text string) string { return "mkdir d; printf '" + text + "' >d/keys" }
	then := func(text string) string { return "printf '" + text + "' | cmp - d/keys; " }
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "first", Task: edit("key: ssh-rsa A me"), Then: then(`ssh-rsa A me\n`) + "test $(stat -c %a d) = 700; test $(stat -c %a d/keys) = 600"},
		{Name: "options", Given: given(`# c\nssh-rsa A me\nssh-rsa B b`), Task: edit(`key: ssh-rsa A me, key_options: 'no-pty,command="a, b"'`),
			Then: then(`# c\nssh-rsa B b\nno-pty,command="a, b" ssh-rsa A me\n`)},
		{Name: "options in any order", Given: given(`b,a ssh-rsa A\r\n`), Task: edit("key: 'a,b ssh-rsa A'"), OK: true},
		{Name: "exclusive", Given: given(`ssh-rsa B\nssh-rsa A me\n`), Task: edit("key: ssh-rsa A me, exclusive: yes"), Then: then(`ssh-rsa A me\n`)},
		{Name: "remove", Given: given(`ssh-rsa B b\nno-pty ssh-rsa A me\n`), Task: edit("key: ssh-rsa A, state: absent"), Then: then(`ssh-rsa B b\n`)},
		{Name: "the last of two forms wins", Task: edit(`key: "ssh-rsa A one\nssh-rsa B b\nssh-rsa A two"`), Then: then(`ssh-rsa B b\nssh-rsa A two\n`)},
		{Name: "from a URL", Before: "ssh-rsa A a\nssh-rsa B b\n", Task: edit("key: 'file://$DIR/f'"), Then: "cmp f d/keys"},
		{Name: "a link is replaced", Before: "# mine\n", Given: "mkdir d; ln -s ../f d/keys", Task: edit("key: ssh-rsa A"), After: "# mine\n", Then: "test ! -L d/keys",
			Differs: "Ansible changes the mode of what the link led to"},
		{Name: "a folder that is not managed", Task: edit("key: ssh-rsa A, manage_dir: no"), Then: "test -f d/keys"},
		{Name: "not a key", Task: edit("key: hello"), Fails: "invalid key specified"},
		{Name: "a second line in the comment", Task: edit(`key: ssh-rsa A, comment: "a\nssh-rsa B"`), Fails: "invalid key specified", Differs: "Ansible writes it"},
	})
}

func TestACL(t *testing.T) {
	testbed.Need(t, "setfacl")
	moduletest.Conform(t, Modules(), []moduletest.Case{
		{Name: "set", Before: "a", Task: "acl: {path: f, state: present, etype: user, entity: 4321, permissions: r}",
			Returns: "acl: ['user::rw-', 'user:4321:r--', 'group::r--', 'mask::r--', 'other::---']"},
		{Name: "default", Given: "mkdir -p d/e", Task: "acl: {path: d, state: present, entry: 'group:4321:rX', default: yes, recursive: yes}", Then: "getfacl -d d/e | grep 4321"},
		{Name: "remove", Before: "a", Given: "setfacl -m u:4321:r f", Task: "acl: {path: f, state: absent, etype: user, entity: 4321}", Then: "test -z $(getfacl f | grep 4321)"},
		{Name: "remove by a whole entry", Before: "a", Given: "setfacl -m u:4321:r f", Task: "acl: {path: f, state: absent, entry: 'u:4321:rw-'}", Returns: "msg: user:4321 is absent"},
		{Name: "default by the entry", Given: "mkdir -m 700 d", Task: "acl: {path: d, state: present, entry: 'd:g:4321:r'}",
			Returns: "acl: ['user::rwx', 'group::---', 'group:4321:r--', 'mask::r--', 'other::---']"},
		{Name: "no kind", Before: "a", Task: "acl: {path: f, state: present}", Fails: "'etype' MUST be set"},
	})
}
