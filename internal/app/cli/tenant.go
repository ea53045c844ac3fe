package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/echo/echo/pkg/events"
)

func tenantCommand(c *console) *cobra.Command {
	cmd := family("tenant", "Make and revoke a tenant's keys, set its limits, see its usage, or erase it")
	cmd.AddCommand(showTenantCommand(c), keyCommand(c), revokeCommand(c), limitCommand(c), eraseTenantCommand(c))
	return cmd
}

func showTenantCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{Use: "show [TENANT]", Short: "List the tenants, or one's keys, limits and usage", Args: arguments(0, 1)}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		if len(args) == 1 {
			return c.printTenant(r.Tenant(ctx, args[0]))
		}
		all, err := r.Tenants(ctx)
		if err == nil && len(all) == 0 {
			c.note("there are no tenants; echoctl tenant key NAME makes one")
		}
		for _, t := range all {
			if c.json {
				err = c.printJSON(t)
			} else {
				c.printf("%s  %s\n", pad(safe(t.Tenant), 24), describeStanding(t))
			}
		}
		return err
	})
}

func describeStanding(t events.Tenant) string {
	if t.Erasing {
		return "is being erased"
	}
	return count(len(t.Keys), "key")
}

func (c *console) printTenant(t events.Tenant, err error) error {
	if err != nil {
		return err
	}
	if c.json {
		return c.printJSON(t)
	}
	orDefault := func(limit float64) string {
		if limit == 0 {
			return "the default"
		}
		return fmt.Sprint(limit)
	}
	c.printf("%s  %s\n\n", c.paint(bold, safe(t.Tenant)), c.paint(faint, describeStanding(t)))
	for _, key := range t.Keys {
		c.field("Key", key.ID+", made "+describeTime(key.CreatedAt))
	}
	c.field("Limits", "requests a second: "+orDefault(t.Limits.RequestsPerSecond)+" · streams: "+orDefault(float64(t.Limits.Streams)))
	if u := t.Usage; u != nil {
		c.field("Requests", fmt.Sprintf("%d, of which %d got 429", u.Requests, u.Limited))
		c.field("Messages", fmt.Sprint(u.Messages))
		c.field("Model", fmt.Sprintf("%s, %d tokens in and %d out", count(u.Models.Calls, "call"), u.Models.InputTokens, u.Models.OutputTokens))
		if u.Proxy.Requests > 0 {
			c.printProxyUsage(u.Proxy)
		}
	}
	return nil
}

func keyCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use: "key TENANT", Short: "Make a key, and the tenant if need be",
		Long:    "Make a key for the gateway, and the tenant if need be. The key is printed this once: Echo keeps only its hash.",
		Example: "  KEY=$(echoctl tenant key acme)", Args: arguments(1, 1),
	}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		key, err := r.CreateKey(ctx, args[0])
		switch {
		case err != nil:
			return err
		case c.json:
			return c.printJSON(key)
		}
		c.printf("%s\n", safe(key.Key))
		c.note("to revoke it: echoctl tenant revoke %s %s", args[0], key.ID)
		return nil
	})
}

func revokeCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{Use: "revoke TENANT ID", Short: "End a key on every gateway, within five seconds", Args: arguments(2, 2)}
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		key, err := r.RevokeKey(ctx, args[0], args[1])
		switch {
		case err != nil:
			return err
		case c.json:
			return c.printJSON(key)
		}
		c.printf("revoked %s\n", safe(key.ID))
		return nil
	})
}

func limitCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{
		Use: "limit TENANT", Short: "Replace a tenant's limits; one that is left out is the gateway's default",
		Example: "  echoctl tenant limit acme --requests-per-second 50 --streams 100", Args: arguments(1, 1),
	}
	var limits events.Limits
	cmd.Flags().Float64Var(&limits.RequestsPerSecond, "requests-per-second", 0, "to each gateway")
	cmd.Flags().IntVar(&limits.Streams, "streams", 0, "event streams and proxied requests that may be open on each gateway")
	return c.withRemote(cmd, func(ctx context.Context, r *remote, args []string) error {
		if err := limits.Validate(); err != nil {
			return err
		}
		return c.printTenant(r.SetLimits(ctx, args[0], limits))
	})
}

func eraseTenantCommand(c *console) *cobra.Command {
	cmd := &cobra.Command{Use: "erase TENANT", Short: "Revoke a tenant's keys and delete all its records, for good", Args: arguments(1, 1)}
	return c.withErasure(cmd, func(ctx context.Context, r *remote, tenant string) (events.Erasure, error) {
		return r.EraseTenant(ctx, tenant)
	})
}
