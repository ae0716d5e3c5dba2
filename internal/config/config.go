// Package config reads a headless stanza of a Corefile, for the server and for headlessctl alike.
package config

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coredns/caddy/caddyfile"
	"github.com/coredns/coredns/plugin"
	"github.com/coredns/coredns/plugin/pkg/fall"

	"github.com/headless-dns/headless/internal/source"
	"github.com/headless-dns/headless/internal/text"
	"github.com/headless-dns/headless/internal/zone"
)

// Config is a stanza.
type Config struct {
	zone.Options
	API            source.API
	Manifests      []string
	Fall           fall.F
	StartupTimeout time.Duration
	Snapshot       string
	SnapshotMaxAge time.Duration

	Warnings []string

	zonesGiven bool
	given      map[string]bool
}

// Default returns the settings of a stanza with no options, in the given zones.
func Default(zones ...string) *Config {
	return &Config{
		Options: zone.Options{
			Zones: zones, Pods: zone.PodsDisabled, NegativeTTL: 1,
			Policy: zone.Policy{TTL: 5, Rotate: zone.RoundRobin},
		},
		StartupTimeout: 5 * time.Second,
		SnapshotMaxAge: 24 * time.Hour,
		given:          map[string]bool{},
	}
}

// Parse reads the one stanza in d. blockKeys are the server block's zones.
func Parse(d *caddyfile.Dispenser, blockKeys []string) (*Config, error) {
	return parse(d, blockKeys, options)
}

func parse(d *caddyfile.Dispenser, blockKeys []string, known []option) (*Config, error) {
	d.Next()
	args := d.RemainingArgs()
	if err := checkZones(args); err != nil {
		return nil, d.Err(err.Error())
	}
	c := Default(unique(plugin.OriginsFromArgsOrServerBlock(args, blockKeys))...)
	c.zonesGiven = len(args) > 0
	if len(c.Forward()) == 0 && c.zonesGiven {
		return nil, d.Err("only reverse zones are listed; add the cluster's, as in: headless cluster.local in-addr.arpa ip6.arpa")
	}

	for d.NextBlock() {
		name := d.Val()
		if err := c.set(known, name, d.RemainingArgs()); err != nil {
			return nil, d.Err(text.Line(err.Error()))
		}
		if err := c.checkConflicts(); err != nil {
			return nil, d.Err(err.Error())
		}
	}
	if d.Next() {
		return nil, fmt.Errorf("%s:%d: %w", d.File(), d.Line(), plugin.ErrOnce)
	}
	return c, nil
}

func (c *Config) set(known []option, name string, args []string) error {
	at := slices.IndexFunc(known, func(o option) bool { return o.name == name })
	switch {
	case at < 0 && name == "multicluster":
		return fmt.Errorf("multicluster is not supported: keep it in a kubernetes stanza, and run headless beside that")
	case at < 0:
		names := make([]string, len(known))
		for i, o := range known {
			names[i] = o.name
		}
		return fmt.Errorf("unknown option %q; want one of: %s", text.Clip(name, 64), strings.Join(names, ", "))
	}
	o := known[at]
	written := text.Clip(strings.Join(append([]string{name}, args...), " "), 200)
	if len(args) < o.least || (o.most != many && len(args) > o.most) {
		return fmt.Errorf("%s: want %q", written, strings.TrimSpace(o.name+" "+o.usage))
	}
	if err := o.apply(c, args); err != nil {
		return fmt.Errorf("%s: %w", written, err)
	}
	c.given[name] = true
	return nil
}

var conflicts = [][2]string{
	{"namespaces", "namespace_labels"}, {"zonal", "noendpoints"},
	{"manifests", "kubeconfig"}, {"manifests", "endpoint"}, {"manifests", "snapshot"},
}

func (c *Config) checkConflicts() error {
	for _, pair := range conflicts {
		if c.given[pair[0]] && c.given[pair[1]] {
			return fmt.Errorf("%s and %s cannot both be set; remove one", pair[0], pair[1])
		}
	}
	return nil
}

// checkZones refuses what CoreDNS would drop without a word.
func checkZones(args []string) error {
	for _, arg := range args {
		if len(plugin.Host(arg).NormalizeExact()) == 0 {
			return fmt.Errorf("%q is not a zone: want a name such as cluster.local, or a network such as 10.0.0.0/8", text.Clip(arg, 80))
		}
	}
	return nil
}

func unique(words []string) []string {
	var out []string
	for _, word := range words {
		if !slices.Contains(out, word) {
			out = append(out, word)
		}
	}
	return out
}

// Source returns where the cluster comes from.
func (c *Config) Source() source.Spec {
	return source.Spec{API: c.API, Manifests: c.Manifests, Labels: c.Labels}
}

// Filter describes which part of the source is published.
func (c *Config) Filter() string {
	selector := ""
	if c.NamespaceLabels != nil {
		selector = c.NamespaceLabels.String()
	}
	return fmt.Sprintf("namespaces %q, namespace_labels %q, endpoints %t", slices.Sorted(slices.Values(c.Namespaces)), selector, !c.NoEndpoints)
}
