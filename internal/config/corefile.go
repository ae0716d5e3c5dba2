package config

import (
	"errors"
	"io"
	"slices"

	"github.com/coredns/caddy/caddyfile"
	"github.com/coredns/coredns/plugin"
)

// stockOptions are those of a kubernetes stanza.
var stockOptions = append(slices.Clone(options), option{"multicluster", "ZONES...", 0, many, func(c *Config, args []string) error {
	c.Foreign = plugin.OriginsFromArgsOrServerBlock(args, nil)
	return nil
}})

// FromCorefile returns the settings by which a whole Corefile answers for a cluster:
// those of its first headless stanza, or else of its first kubernetes stanza.
func FromCorefile(name string, in io.Reader) (*Config, error) {
	blocks, err := caddyfile.Parse(name, in, nil)
	if err != nil {
		return nil, err
	}
	var stock *Config
	for _, block := range blocks {
		read := func(directive string, known []option) (*Config, error) {
			if len(block.Tokens[directive]) == 0 {
				return nil, nil
			}
			d := caddyfile.NewDispenserTokens(name, block.Tokens[directive])
			return parse(&d, block.Keys, known)
		}
		sibling, siblingErr := read("kubernetes", stockOptions)
		own, err := read("headless", options)
		if err = errors.Join(siblingErr, err); err != nil {
			return nil, err
		}
		if own != nil {
			beside, err := own.Settle(sibling)
			if beside && !own.Isolate {
				own.Pods = sibling.Pods // the sibling answers those names
			}
			return own, err
		}
		if stock == nil && sibling != nil && len(sibling.Forward()) > 0 {
			stock = sibling
		}
	}
	if stock == nil {
		return nil, errors.New(name + " has no headless or kubernetes stanza")
	}
	return stock, nil
}
