package controller

import (
	"testing"

	"github.com/muster/muster/internal/testbed"
)

func TestAFileByItsWholePathMustBeTheOneThatWasSent(t *testing.T) {
	own := testbed.Tree(t, map[string]string{"same": "a", "other": "a", "workers": "a"})
	c := &controller{child: &child{Setup: Setup{Root: testbed.Tree(t, map[string]string{own + "/same": "a", own + "/other": "b"})}}}
	for path, refused := range map[string]bool{own + "/same": false, own + "/other": true, own + "/workers": false, c.Root + own + "/other": false} {
		if err := c.checkSent(path); (err != nil) != refused {
			t.Errorf("%s: %v", path, err)
		}
	}
}
