package targetlog

import (
	"strings"
	"testing"

	"github.com/muster/muster/internal/host/module/param"
	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/secret/mask"
)

func TestLine(t *testing.T) {
	schema := param.Of[struct {
		Name     any    `arg:"name"`
		Password string `arg:"password,secret"`
		Content  string `arg:"content"`
	}]()
	var secrets mask.Secrets
	secrets.Add("hunter2222")
	for _, c := range []struct {
		log  Log
		args *value.Dict
		want string
	}{
		{Log{}, value.DictOf("name", []any{"a", 1}, "_internal", 1), "<14>ansible-m: Invoked with name=['a', 1]"},
		{Log{Facility: "LOG_LOCAL3", Info: "ticket 7"}, nil, "<158>ansible-m: ticket 7 Invoked with"},
		{Log{Facility: "LOG_AUTHPRIV"}, value.DictOf("name", "a\n<14>sshd: b"), `<86>ansible-m: Invoked with name=a\n<14>sshd: b`},
		{Log{}, value.DictOf("password", "p", "content", "c", "pasword", "p"), "<14>ansible-m: Invoked with password=" + Withheld + " content=" + Withheld + " pasword=" + Withheld},
		{Log{}, value.DictOf("name", "-phunter2222 https://token@host/"), "<14>ansible-m: Invoked with name=-p******** https://********@host/"},
		{Log{}, value.DictOf("name", strings.Repeat("x", maxValue-4)+"hunter2222"), "<14>ansible-m: Invoked with name=" + strings.Repeat("x", maxValue-4) + "****..."},
		{Log{Off: true}, nil, ""},
	} {
		if got := c.log.Line("m", c.args, schema, secrets.Masker(false)); got != c.want {
			t.Errorf("got  %s\nwant %s", got, c.want)
		}
	}
}
