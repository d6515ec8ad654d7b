-- SPDX-License-Identifier: MIT
-- The shard's state. The files of this folder are joined, in the order that link.c gives, into one
-- script, which the server runs atomically for one shard. protocol.h names the request's values.
-- Times are microseconds on the shard's clock (clock.lua); a Lua number holds them exactly.

local STEP = 256 -- the most keys that one run judges, forgets or lists: a few milliseconds' work
local min, max, NEVER = math.min, math.max, math.huge

local state, now, wall
local dirty = change_count > 0 -- a run that changes nothing writes nothing

-- Lua's own conversion keeps only 14 digits.
local function digits(number)
    return string.format('%.0f', number)
end

local function new_state(clock)
    return {born = clock, clock = clock, shift = 0, gaps = {}, clear_since = 0, gone_at = 0,
            deaf = 0, watchers = {}, woke = 0, graces = {}, serial = 0, decided = 0, retired = 0,
            missed_at = 0, printed = {0, 0}}
end

-- A slot that is migrating serves a script only where all of its keys exist, so each has an entry
-- that is never removed. It is under the empty name, which no user's key has.
local function clear(key)
    redis.call('UNLINK', key)
    if key == RECORDS then
        redis.call('HSET', key, '', '')
    elseif key == EVENTS then
        redis.call('XADD', key, 'MAXLEN', 0, '0-1', '', '')
    else
        redis.call('ZADD', key, '+inf', '')
    end
end

local function size_of(sorted_set)
    return redis.call('ZCARD', sorted_set) - 1
end

-- The first line of the settings is the time to forget, and each class's timeout; 0 is never.
local function take_settings(text, new_rank)
    state.timeouts, state.rank = {}, new_rank
    for number in string.gmatch(string.match(text, '^[^\n]*'), '%d+') do
        table.insert(state.timeouts, tonumber(number) > 0 and tonumber(number) or NEVER)
    end
    state.forget = table.remove(state.timeouts, 1)
    state.cap = min(min(unpack(state.timeouts)) / 4, 5e6)
end
