// Package cli is the headlessctl command.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/headless-dns/headless/internal/spread"
	"github.com/headless-dns/headless/internal/text"
)

// Exit codes.
const (
	exitOK     = 0
	exitFound  = 1 // the name does not resolve, a fault was found, or the spread is uneven
	exitFailed = 2 // the command could not do its work
)

// errFound ends a command that has printed bad news.
var errFound = errors.New("found")

// app holds what the commands share.
type app struct {
	in       io.Reader
	out, err io.Writer
	kube     *genericclioptions.ConfigFlags
	output   string
	settings settingsFlags
	assumed  bool // no Corefile was read
}

// Run runs the command line args, whose first is the program's name, and returns the exit code.
func Run(ctx context.Context, args []string, in io.Reader, out, errOut io.Writer) int {
	a := &app{in: in, out: out, err: errOut, kube: genericclioptions.NewConfigFlags(false)}
	root := a.root()
	program, args := filepath.Base(args[0]), args[1:]
	if strings.HasPrefix(program, "kubectl") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl headless"}
	}
	// kubectl completes a plugin's arguments by running it under this name.
	if strings.HasPrefix(program, "kubectl_complete-") {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	root.SetOut(out)
	root.SetErr(errOut)

	err := root.ExecuteContext(ctx)
	switch {
	case err == nil:
		return exitOK
	case errors.Is(err, errFound):
		return exitFound
	}
	a.warn("%s", plainly(err))
	if _, empty := errors.AsType[*spread.EmptyError](err); empty {
		return exitFound
	}
	return exitFailed
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "headlessctl",
		Short: "Find out why a Service's name is empty or unevenly used",
		Long: "Find out why a Service's name is empty or unevenly used.\n\n" +
			"Exit codes: 0 all is well, 1 a problem was found, 2 the command could not do its work.",
		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(*cobra.Command, []string) error {
			if a.output != "text" && a.output != "json" {
				return fmt.Errorf("--output %q: want text or json", a.output)
			}
			return nil
		},
	}
	*a.kube.Timeout = "15s"
	a.kube.CacheDir = nil // nothing is cached
	a.kube.AddFlags(root.PersistentFlags())
	root.PersistentFlags().StringVarP(&a.output, "output", "o", "text", "Output format: text or json")
	root.AddCommand(a.explain(), a.check(), a.spread())
	complete(root, "output", cobra.FixedCompletions([]string{"text", "json"}, cobra.ShellCompDirectiveNoFileComp))
	complete(root, "namespace", a.completeNamespaces)
	complete(root, "context", a.completeContexts)
	return root
}

// plainly gives an error as one line that says what to do.
func plainly(err error) string {
	network, unreachable := errors.AsType[*url.Error](err)
	switch {
	case apierrors.IsForbidden(err):
		return "missing permission: " + err.Error()
	case apierrors.IsUnauthorized(err):
		return "the API server did not accept the credentials; check --kubeconfig, --context and --user"
	case clientcmd.IsEmptyConfig(err):
		return "no cluster is configured; set --kubeconfig or KUBECONFIG"
	case unreachable:
		host := network.URL
		if u, err := url.Parse(network.URL); err == nil {
			host = cmp.Or(u.Host, host)
		}
		return fmt.Sprintf("cannot reach the API server at %s: %v", host, network.Err)
	}
	return strings.Join(strings.Fields(err.Error()), " ")
}

// warn writes a line to stderr, which has nowhere to report a failure.
func (a *app) warn(format string, args ...any) {
	_, _ = fmt.Fprintln(a.err, "headlessctl: "+text.Line(fmt.Sprintf(format, args...)))
}

// finish prints a command's result, as JSON or as the lines that draw makes.
func finish[T any](a *app, result T, draw func(*page, T), good bool) error {
	var err error
	if a.output == "json" {
		encoder := json.NewEncoder(a.out)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(result)
	} else {
		var p page
		draw(&p, result)
		_, err = io.WriteString(a.out, p.String())
	}
	if err == nil && !good {
		return errFound
	}
	return err
}
