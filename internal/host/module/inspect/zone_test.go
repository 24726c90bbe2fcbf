package inspect_test

import (
	"testing"
	"time"

	"github.com/muster/muster/internal/host/module/inspect"
)

func TestZoneFollowsTheTask(t *testing.T) {
	noon := time.Date(2020, 7, 1, 12, 0, 0, 0, time.UTC)
	for setting, want := range map[string]string{
		"":                               "12:00 UTC",
		"Asia/Tokyo":                     "21:00 JST",
		":/usr/share/zoneinfo/Etc/GMT+3": "09:00 -03",
		"XYZ-5:30":                       "17:30 XYZ",
		"CET-1CEST,M3.5.0,M10.5.0/3":     "14:00 CEST",
		"No/Where":                       "12:00 UTC",
	} {
		zone := inspect.Zone(inspect.NewLocal(t.Context(), inspect.Env{Vars: []string{"TZ=" + setting}}))
		if got := noon.In(zone).Format("15:04 MST"); got != want {
			t.Errorf("TZ=%s gives %s, want %s", setting, got, want)
		}
	}
}
