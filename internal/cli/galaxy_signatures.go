package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/pflag"

	"github.com/muster/muster/internal/cli/galaxy"
	"github.com/muster/muster/internal/project/config"
	"github.com/muster/muster/internal/project/userfile"
	"github.com/muster/muster/internal/run/exit"
)

// signatureFlags are what the command line says of the signatures of collections.
type signatureFlags struct {
	keyring, count   string
	sources, ignored []string
	disabled         bool
}

func (s *signatureFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&s.keyring, "keyring", "", "a `file` of the public keys that may sign collections")
	flags.BoolVar(&s.disabled, "disable-gpg-verify", false, "check no signatures")
	flags.StringArrayVar(&s.sources, "signature", nil, "the `URL` of one more signature of the collections that are named")
	flags.StringVar(&s.count, "required-valid-signature-count", "", "the `number` of keys that must have signed, or all; with a + before it, none is too few (default 1)")
	flags.StringArrayVar(&s.ignored, "ignore-signature-status-code", nil, "a status `code` of gpg's that does not count against a collection")
	alias(flags, "ignore-signature-status-code", "ignore-signature-status-codes")
}

// withoutCodes takes from the operands the status codes that follow the first of their flag.
func (s *signatureFlags) withoutCodes(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool {
		isCode := s.ignored != nil && slices.Contains(galaxy.StatusCodes, arg)
		if isCode {
			s.ignored = append(s.ignored, arg)
		}
		return isCode
	})
}

// trust tells the installer what to ask of signatures.
func (t *galaxyTool) trust(wanted galaxy.Requirements) error {
	s, trust := t.signatures, &t.installer.Trust
	if s.sources != nil && t.requirements != "" {
		return exit.Optionsf("The --signatures option and --requirements-file are mutually exclusive. Give each requirement a 'signatures' key.")
	}
	for _, c := range wanted.Collections {
		if err := wanted.AddSignatures(c, s.sources); err != nil {
			return err
		}
	}
	*trust = galaxy.Trust{
		Keyring: config.GalaxyGPGKeyring.In(t.Config), Disabled: s.disabled || config.GalaxyDisableGPGVerify.In(t.Config),
		Ignored: slices.Concat(config.GalaxyIgnoreSignatureCodes.In(t.Config), s.ignored), Sources: wanted.Signatures,
	}
	if s.keyring != "" {
		trust.Keyring = userfile.Abs(s.keyring)
	}
	return cmp.Or(trust.Require(cmp.Or(s.count, config.GalaxyRequiredSignatures.In(t.Config))), trust.Check())
}
