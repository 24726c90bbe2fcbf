package plan

import (
	"testing"

	"github.com/muster/muster/internal/wire"
)

func TestPrivateContentReachesOnlyItsAccountAndRoot(t *testing.T) {
	m := &machine{pending: []pending{
		{Pending: wire.Pending{Kind: wire.Made, Path: "/private", Text: "secret"}, by: reader{"web", "app"}},
		{Pending: wire.Pending{Kind: wire.Made, Path: "/public", Text: "open", Public: true}, by: reader{"web", "app"}},
	}}
	for account, want := range map[string]string{"app": "secret", "root": "secret", "postgres": ""} {
		news := m.news(reader{"web", account}, nil)
		if news[0].Text != want || news[0].Withheld != (want == "") || news[1].Text != "open" {
			t.Errorf("%s is told %+v", account, news)
		}
	}
}
