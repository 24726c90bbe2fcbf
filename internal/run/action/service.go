package action

import (
	"context"

	"github.com/muster/muster/internal/lang/value"
	"github.com/muster/muster/internal/wire"
)

// anyService sends along the module_defaults of each manager's own module, since only the host knows which it has.
func anyService(ctx context.Context, t *Task) (*wire.Result, error) {
	byManager := &value.Dict{}
	for _, manager := range []string{"systemd_service", "sysvinit"} {
		args, err := t.Engine.Defaults(manager)
		if err != nil {
			return nil, err
		}
		if args.Len() > 0 {
			args.Update(t.Args)
			byManager.Set(manager, args)
		}
	}
	if byManager.Len() > 0 {
		t.Args.Set("_by_manager", byManager)
	}
	return t.Remote.Call(ctx, &wire.Call{Module: "service", Args: t.Args})
}
