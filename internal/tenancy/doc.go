// Package tenancy keeps what belongs to no record: tenants with their keys, limits and usage, and
// the orders to erase a tenant or a user.
//
//	admin.go    what an operator can ask
//	tenants.go  a tenant as it is stored
//	keyring.go  a gateway's copy of all keys
//	orders.go   asking for an erasure, and eraser.go carrying it out
package tenancy
