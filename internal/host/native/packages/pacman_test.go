package packages

import (
	"strings"
	"testing"
)

func TestAskingPacmanRefreshesNothing(t *testing.T) {
	const asked, want = "pacman -y -yyu --refresh -n -Rcn -b/my/db --sync -- -y", "pacman -u -Rc -b/my/db --sync -- -y"
	if got := strings.Join(onlyPrinting(strings.Fields(asked)), " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
