package cli

import (
	"context"
	"slices"

	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/secret/vault"
)

// keyring reads the vault passwords that the flags and the settings name. It asks for none twice.
func (a *app) keyring(ctx context.Context, f *vaultFlags) (vault.Keyring, error) {
	if f.gathered == nil {
		ring, err := a.passwordRequest(ctx, f).Gather(ctx)
		if err != nil {
			return ring, err
		}
		f.gathered = &ring
	}
	return *f.gathered, nil
}

func (a *app) passwordRequest(ctx context.Context, f *vaultFlags) vault.Request {
	request := vault.Request{
		IDs: slices.Concat(config.VaultIdentityList.In(a.cfg), f.ids), Files: slices.Clip(f.passwordFiles),
		Ask:       f.ask || config.AskVaultPass.In(a.cfg),
		DefaultID: config.VaultIdentity.In(a.cfg), MatchID: config.VaultIDMatch.In(a.cfg),
		Prompt: func(question string) (string, error) { return a.ask(ctx, question, false) },
		Expand: func(path string) string { return userfile.Expand(path, a.cfg.LookupEnv) },
		Warn:   a.warn,
	}
	if file := config.VaultPasswordFile.In(a.cfg); file != "" {
		request.Files = append(request.Files, file)
	}
	return request
}
