package redis

// The scripts treat values as opaque. They take the time from Redis and only
// durations from the workers, so that no two clocks are compared. Each may run twice,
// because go-redis sends a command again when its reply is lost. Beside core's fields, a
// record's hash has
//
//	seq, published      the latest event, and the latest that is in the stream
//	offset              where in the stream that one is
//	wakes:<part>        how often the stage was woken
//	rested:<part>       that count when the stage last caught up
//	claim:<part>        the token of the latest claim
//	expires:<part>      its end, in Unix milliseconds
//
// A full Redis refuses only a script's first write, and only if that can add data. So
// a script that must run all the same begins by deleting something.

// clock defines now, in Unix milliseconds, and ms, which writes such a number
// without the exponent that Lua would use.
const clock = `
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function ms(n) return string.format('%d', n) end
`
