package run

import (
	"context"
	"os"
	"time"

	"github.com/muster/muster/internal/base/diag"
	"github.com/muster/muster/internal/connection/sshagent"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
)

// openAgent starts or finds the agent that SSH_AGENT asks for, if any, and makes it that of all the programs that the run starts.
func (r *Run) openAgent(ctx context.Context) (*sshagent.Agent, error) {
	const variable = "SSH_AUTH_SOCK"
	cfg := r.operator.Config
	socket := config.SSHAgent.In(cfg)
	if socket == "none" || socket == "" {
		return nil, nil
	}
	lifetime := time.Duration(max(0, config.SSHAgentKeyLifetime.In(cfg))) * time.Second
	agent, err := sshagent.Open(ctx, userfile.Expand(socket, cfg.LookupEnv), config.SSHAgentExecutable.In(cfg), lifetime)
	if err != nil {
		return nil, diag.Errorf(diag.Config, config.SSHAgent.Of(cfg).Pos, "SSH_AGENT is set to '%s', but %w", socket, err)
	}
	use := func(socket string, set bool) {
		if cfg.SetEnv(variable, socket, set); set {
			os.Setenv(variable, socket) //nolint:forbidigo // a process has one run at a time
		} else {
			os.Unsetenv(variable) //nolint:forbidigo // the same
		}
	}
	before, had := os.LookupEnv(variable)
	use(agent.Socket, true)
	r.closeAgent = func() {
		agent.Close()
		use(before, had)
	}
	return agent, nil
}
