package cli

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"
	"github.com/spf13/cobra"

	"github.com/headless-dns/headless/internal/diagnose"
	"github.com/headless-dns/headless/internal/spread"
)

const maxLookups = 100_000

func (a *app) explain() *cobra.Command {
	var qtype string
	cmd := &cobra.Command{
		Use:   "explain NAME|ADDRESS",
		Short: "Follow StatefulSet, pods, Service and slices to a name's records, and show where that breaks",
		Example: `  headlessctl explain web-0.web -n demo
  headlessctl explain _http._tcp.web.demo.svc.cluster.local
  headlessctl explain 10.244.0.5`,
		Args: one("a name or an address"), ValidArgsFunction: a.completeNames,
		RunE: func(cmd *cobra.Command, args []string) error {
			asked, err := parseType(qtype, "A", "AAAA", "SRV", "PTR")
			if err != nil {
				return err
			}
			load, err := a.loader(cmd.Context())
			if err != nil {
				return err
			}
			q, err := a.loadFor(cmd, load, args[0])
			if err != nil {
				return err
			}
			if asked == 0 {
				asked = q.DefaultType()
			}
			a.caveat()
			result := load.Explain(q, asked)
			return finish(a, result, (*page).explanation, result.Resolves)
		},
	}
	cmd.Flags().StringVarP(&qtype, "type", "t", "", "Record type: A, AAAA, SRV or PTR (default: by the name's form)")
	complete(cmd, "type", cobra.FixedCompletions([]string{"A", "AAAA", "SRV", "PTR"}, cobra.ShellCompDirectiveNoFileComp))
	a.settings.addTo(cmd)
	return cmd
}

// loadFor works out what written means, and loads the objects that bear on it.
func (a *app) loadFor(cmd *cobra.Command, load diagnose.Loader, written string) (diagnose.Question, error) {
	readings, err := load.Readings(written, a.namespace())
	if err != nil {
		return diagnose.Question{}, err
	}
	var namespaces []string
	for _, q := range readings {
		if q.Parts.Namespace != "" && !slices.Contains(namespaces, q.Parts.Namespace) {
			namespaces = append(namespaces, q.Parts.Namespace)
		}
	}
	if len(namespaces) == 0 {
		namespaces = []string{a.namespace()}
	}
	if err := load.Services(cmd.Context(), namespaces...); err != nil {
		return diagnose.Question{}, err
	}
	q := load.Likeliest(readings)
	switch {
	case q.Addr.IsValid():
		everywhere, err := load.Address(cmd.Context(), q.Addr.String(), a.namespace())
		if err == nil && !everywhere {
			a.warn("only namespace %s was searched, for lack of permission", a.namespace())
		}
		return q, err
	case q.Parts.Namespace != "":
		if err := load.Workloads(cmd.Context(), q.Parts.Namespace); err != nil {
			return q, err
		}
	}
	return q, load.Targets(cmd.Context(), q)
}

// checkResult is the JSON form of check.
type checkResult struct {
	Services int                `json:"services"`
	Findings []diagnose.Finding `json:"findings"`
}

func (a *app) check() *cobra.Command {
	var files []string
	var everywhere bool
	cmd := &cobra.Command{
		Use:   "check [-f FILE]...",
		Short: "Find faults that leave names empty, in a namespace or in manifests",
		Example: `  headlessctl check -n demo
  kustomize build . | headlessctl check -f -`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			var world *diagnose.World
			namespace := a.namespace()
			if everywhere || len(files) > 0 {
				namespace = ""
			}
			if len(files) > 0 {
				world, err = a.loadManifests(cmd, files)
			} else {
				world, err = a.loadNamespace(cmd, namespace)
			}
			if err != nil {
				return err
			}
			result := checkResult{Findings: world.Check(namespace)}
			for _, svc := range world.Services {
				if namespace == "" || svc.Namespace == namespace {
					result.Services++
				}
			}
			a.caveat()
			return finish(a, result, (*page).checked, !diagnose.HasFault(result.Findings))
		},
	}
	cmd.Flags().StringSliceVarP(&files, "filename", "f", nil, "Check these files or folders, or - for stdin, and not the cluster")
	cmd.Flags().BoolVarP(&everywhere, "all-namespaces", "A", false, "Check every namespace")
	a.settings.addTo(cmd)
	return cmd
}

func (a *app) loadManifests(cmd *cobra.Command, files []string) (_ *diagnose.World, err error) {
	world := &diagnose.World{Config: defaultSettings()}
	switch {
	case a.settings.corefile != "":
		world.Config, err = readCorefile(a.settings.corefile)
	case a.settings.configMap != "":
		var load diagnose.Loader
		load, err = a.loader(cmd.Context())
		world = load.World
	}
	if err == nil {
		err = world.LoadManifests(files, a.in, a.namespace())
	}
	if err == nil && world.Empty() {
		err = errors.New("no Service, slice or workload in " + strings.Join(files, ", "))
	}
	return world, err
}

func (a *app) loadNamespace(cmd *cobra.Command, namespace string) (*diagnose.World, error) {
	load, err := a.loader(cmd.Context())
	if err == nil {
		err = load.Services(cmd.Context(), namespace)
	}
	if err == nil && namespace != "" && load.LacksNamespace(namespace) {
		err = fmt.Errorf("there is no namespace %q", namespace)
	}
	if err == nil {
		err = load.Workloads(cmd.Context(), namespace)
	}
	return load.World, err
}

func (a *app) spread() *cobra.Command {
	var qtype, client string
	probe := spread.Probe{Timeout: 5 * time.Second}
	cmd := &cobra.Command{
		Use:   "spread NAME",
		Short: "Ask a DNS server many times, and draw which pod came first",
		Example: `  headlessctl spread web.demo
  headlessctl spread zk.default --dns 127.0.0.1:1053 --client 10.244.0.4/24`,
		Args: one("a name"), ValidArgsFunction: a.completeNames,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if probe.Count < 1 || probe.Count > maxLookups {
				return fmt.Errorf("--count %d: want 1 to %d", probe.Count, maxLookups)
			}
			if probe.Client, err = netip.ParsePrefix(client); client != "" && err != nil {
				return fmt.Errorf("--client %q: want an address with its prefix length, such as 10.244.1.9/24", client)
			}
			if probe.Type, err = parseType(qtype, "A", "AAAA", "SRV"); err != nil {
				return err
			}
			names, err := a.aim(&probe, args[0])
			if err != nil {
				return err
			}
			report, err := probe.Run(cmd.Context(), names)
			if err != nil {
				return err
			}
			return finish(a, report, (*page).bars, report.EvenSent && report.EvenGlibc)
		},
	}
	cmd.Flags().StringVar(&probe.Server, "dns", "", "DNS server as HOST[:PORT] (default: the first in /etc/resolv.conf)")
	cmd.Flags().IntVarP(&probe.Count, "count", "c", 300, "Number of lookups")
	cmd.Flags().StringVarP(&qtype, "type", "t", "", "Record type: A, AAAA or SRV (default: by the name's form)")
	cmd.Flags().StringVar(&client, "client", "", "Re-sort as for a client at ADDRESS/LENGTH (default: this host)")
	complete(cmd, "type", cobra.FixedCompletions([]string{"A", "AAAA", "SRV"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// aim completes a probe's server and type, and returns the names that written can mean.
func (a *app) aim(probe *spread.Probe, written string) ([]string, error) {
	world := diagnose.World{Config: defaultSettings()}
	resolv, err := dns.ClientConfigFromFile("/etc/resolv.conf")
	if err != nil {
		resolv = &dns.ClientConfig{}
	}
	for _, domain := range resolv.Search {
		if origin, ok := strings.CutPrefix(domain, "svc."); ok {
			world.Config.Zones = []string{dns.Fqdn(origin)} // in a pod, this is the cluster's
		}
	}
	if probe.Server == "" {
		if len(resolv.Servers) == 0 {
			return nil, errors.New("/etc/resolv.conf names no server; set --dns")
		}
		probe.Server = resolv.Servers[0]
	}
	if _, _, err := net.SplitHostPort(probe.Server); err != nil {
		probe.Server = net.JoinHostPort(strings.Trim(probe.Server, "[]"), "53")
	}

	readings, err := world.Readings(written, a.namespace())
	if err != nil {
		return nil, err
	}
	if readings[0].Addr.IsValid() {
		return nil, errors.New("want a Service's name, not an address")
	}
	if probe.Type == 0 {
		probe.Type = readings[0].DefaultType()
	}
	var names []string
	for _, q := range readings {
		names = append(names, q.Name)
	}
	return names, nil
}

// parseType gives 0 for an empty flag.
func parseType(written string, allowed ...string) (uint16, error) {
	name := strings.ToUpper(written)
	if name != "" && !slices.Contains(allowed, name) {
		return 0, fmt.Errorf("--type %q: want one of %s", written, strings.Join(allowed, ", "))
	}
	return dns.StringToType[name], nil
}

func one(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("%s wants %s; see --help", cmd.Name(), what)
		}
		return nil
	}
}
