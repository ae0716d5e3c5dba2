package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/headless-dns/headless/internal/zone"
)

const many = -1

// option is a line of the stanza.
type option struct {
	name, usage string
	least, most int // arguments
	apply       func(c *Config, args []string) error
}

var options = []option{
	{"kubeconfig", "FILE [CONTEXT]", 1, 2, func(c *Config, args []string) error {
		c.API.Kubeconfig, c.API.Context = args[0], strings.Join(args[1:], "")
		return nil
	}},
	{"endpoint", "URL", 1, many, func(c *Config, args []string) error {
		if c.API.Endpoint = args[0]; len(args) > 1 {
			c.Warnings = append(c.Warnings, "endpoint: only the first URL is used")
		}
		return nil
	}},
	{"tls", "CERT KEY CACERT", 3, 3, func(c *Config, args []string) error {
		c.API.Cert, c.API.Key, c.API.CA = args[0], args[1], args[2]
		return nil
	}},
	value("apiserver_qps", "QPS", parseRate, func(c *Config) *float32 { return &c.API.QPS }),
	value("apiserver_burst", "BURST", parseCount, func(c *Config) *int { return &c.API.Burst }),
	value("apiserver_max_inflight", "MAX", parseCount, func(c *Config) *int { return &c.API.MaxInflight }),
	value("startup_timeout", "DURATION", parseDuration, func(c *Config) *time.Duration { return &c.StartupTimeout }),
	{"manifests", "PATH...", 1, many, func(c *Config, args []string) error {
		c.Manifests = append(c.Manifests, args...)
		return nil
	}},
	{"snapshot", "FILE [MAX_AGE]", 1, 2, func(c *Config, args []string) error {
		if c.Snapshot = args[0]; len(args) == 1 {
			return nil
		}
		if err := zone.Assign(&c.SnapshotMaxAge, parseDuration, args[1]); err != nil || c.SnapshotMaxAge == 0 {
			return errors.New("want a MAX_AGE over 0, such as 24h")
		}
		return nil
	}},

	{"namespaces", "NAME...", 1, many, func(c *Config, args []string) error {
		c.Namespaces = append(c.Namespaces, args...)
		return zone.CheckNamespaces(args)
	}},
	selector("namespace_labels", func(c *Config) *labels.Selector { return &c.NamespaceLabels }),
	selector("labels", func(c *Config) *labels.Selector { return &c.Labels }),
	{"isolate", "[NAMESPACE...]", 0, many, func(c *Config, args []string) error {
		c.Isolate, c.Trusted = true, append(c.Trusted, args...)
		return zone.CheckNamespaces(args)
	}},

	value("pods", "disabled|insecure|verified", parsePods, func(c *Config) *zone.PodMode { return &c.Pods }),
	flag("endpoint_pod_names", func(c *Config) *bool { return &c.PodNames }),
	flag("noendpoints", func(c *Config) *bool { return &c.NoEndpoints }),
	flag("zonal", func(c *Config) *bool { return &c.Zonal }),
	value("ignore", "empty_service", either("empty_service"), func(c *Config) *bool { return &c.IgnoreEmpty }),
	value("ptr", "all|single", either("single", "all"), func(c *Config) *bool { return &c.SinglePTR }),
	{"fallthrough", "[ZONES...]", 0, many, func(c *Config, args []string) error {
		c.Fall.SetZonesFromArgs(args)
		return checkZones(args)
	}},

	value("ttl", "SECONDS", zone.ParseTTL, func(c *Config) *uint32 { return &c.Policy.TTL }),
	value("negative_ttl", "SECONDS", zone.ParseTTL, func(c *Config) *uint32 { return &c.NegativeTTL }),
	value("rotate", "round_robin|strict|sticky|none", zone.ParseRotate, func(c *Config) *zone.Rotate { return &c.Policy.Rotate }),
	value("max_answers", "N", zone.ParseMaxAnswers, func(c *Config) *int { return &c.Policy.MaxAnswers }),
	flag("unready_pod_names", func(c *Config) *bool { return &c.Policy.UnreadyPodNames }),
	value("wait", "DURATION", zone.ParseWait, func(c *Config) *time.Duration { return &c.Policy.Wait }),
}

func flag(name string, field func(*Config) *bool) option {
	return option{name, "", 0, 0, func(c *Config, _ []string) error {
		*field(c) = true
		return nil
	}}
}

func value[T any](name, usage string, parse func(string) (T, error), field func(*Config) *T) option {
	return option{name, usage, 1, 1, func(c *Config, args []string) error { return zone.Assign(field(c), parse, args[0]) }}
}

func selector(name string, field func(*Config) *labels.Selector) option {
	return option{name, "SELECTOR", 1, many, func(c *Config, args []string) error {
		parsed, err := labels.Parse(strings.Join(args, " "))
		if err != nil {
			return fmt.Errorf("want a label selector such as \"tier=db,env in (a, b)\": %w", err)
		}
		*field(c) = parsed
		return nil
	}}
}

// either parses one of words; the first means true.
func either(words ...string) func(string) (bool, error) {
	return func(s string) (bool, error) {
		if !slices.Contains(words, s) {
			return false, errors.New("want " + strings.Join(words, " or "))
		}
		return s == words[0], nil
	}
}

func parsePods(s string) (zone.PodMode, error) {
	if mode := zone.PodMode(s); mode == zone.PodsDisabled || mode == zone.PodsInsecure || mode == zone.PodsVerified {
		return mode, nil
	}
	return "", errors.New("want disabled, insecure or verified")
}

func parseRate(s string) (float32, error) {
	if rate, err := strconv.ParseFloat(s, 32); err == nil && rate >= 0 {
		return float32(rate), nil
	}
	return 0, errors.New("want a number, 0 or more")
}

func parseCount(s string) (int, error) {
	if n, err := strconv.ParseUint(s, 10, 31); err == nil {
		return int(n), nil
	}
	return 0, errors.New("want a whole number, 0 or more")
}

func parseDuration(s string) (time.Duration, error) {
	if d, err := time.ParseDuration(s); err == nil && d >= 0 {
		return d, nil
	}
	return 0, errors.New("want a duration such as 5s")
}
