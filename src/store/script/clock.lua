-- SPDX-License-Identifier: MIT
-- The shard's clock, and the rule.
--
-- The clock moves as the server's does, but never back, and is never behind what a watcher knows
-- it to be. A step of more than `cap` is a gap of deaf time. So an outage, a restart from a
-- snapshot and a step of the server's clock are all the same thing.

local MAX_GAPS = 32
local LONGEST_STEP = 30 * 86400e6 -- so that no wild clock can use up the range of a score

local function end_row(time, cause)
    if time > state.clear_since then
        state.clear_since, state.cause, dirty = time, cause, true
    end
end

-- Past the limit, the shortest gap counts as doubtful time.
local function add_gap(length, cause)
    local gaps, shortest = state.gaps, 1
    table.insert(gaps, {finish = now, length = length, shift = state.shift})
    for i = 2, #gaps do
        shortest = gaps[i].length < gaps[shortest].length and i or shortest
    end
    if #gaps > MAX_GAPS then
        table.remove(gaps, shortest)
    end
    end_row(now, cause)
end

-- Watchers are about to send all their keys, and a key's first beat to arrive may be of any age.
-- The data was lost after `time`. Every gap since then was recorded after the loss, so silences
-- start from the end of the first; or from now, if there is none.
local function restart_silences(time, cause)
    local gaps = state.gaps
    while gaps[1] and gaps[1].finish <= time do
        table.remove(gaps, 1)
    end
    gaps[1] = gaps[1] or {finish = now, shift = state.shift}
    gaps[1].length, state.clock = gaps[1].finish, now
    end_row(now, cause)
end

-- Nobody writes to a shard with no deadlines, so there the step is the caller's own. If the
-- caller too has waited that long, `cap` of a step still counts, or slow calls would hide a death.
local function step_clock()
    local length = now - max(state.clock, state.idle and previous or 0)
    if length > state.cap or math.abs(wall - now - state.shift) > state.cap then
        length = length <= state.cap and 0 or length - (waited > state.cap and state.cap or 0)
        add_gap(length, 'nobody could judge, or a clock was set')
        state.deaf = state.deaf + (state.idle and 0 or length)
        -- Deaf time uses up neither the doubt that a watcher left, nor the patience with one.
        state.gone_at, state.missed_at = state.gone_at + length, state.missed_at + length
        for _, watcher in pairs(state.watchers) do
            watcher.expires = watcher.expires + length
        end
    end
    state.clock, state.shift = now, wall - now
end

-- What the server's clock said at `time`, unless it has been set back past that. 0 is no time.
local function to_wall(time)
    local shift = state.shift
    for i = #state.gaps, 1, -1 do
        local gap = state.gaps[i]
        shift = time <= gap.finish - gap.length and gap.shift or shift
    end
    shift = time + shift > wall and state.shift or shift
    return time > 0 and min(time + math.floor(shift / 1e3 + 0.5) * 1e3, wall) or 0
end

-- The latest time from which `length` of time that is not deaf had passed by `time`.
local function look_back(time, length)
    for i = #state.gaps, 1, -1 do
        local gap = state.gaps[i]
        if time - gap.finish >= length then
            break
        end
        length, time = length - max(time - gap.finish, 0), min(time, gap.finish - gap.length)
    end
    return time - length
end

local function latest_going()
    return max(state.gone_at, state.missed_at)
end

-- When the row of clear time began: a watcher that has gone leaves doubt for a timeout.
local function row_start(timeout)
    return max(state.missing[1] and now or state.clear_since, latest_going() + timeout)
end

-- The rule, given survey_watchers. Keys last heard before the time that this returns are down.
-- A watcher that fell silent may hold a beat up to a quarter of a timeout after one that it sent.
local function verdict_limit(timeout, seen)
    local in_a_row, in_all = seen.reported - timeout, look_back(seen.taken_in, 2 * timeout)
    local if_held = in_all - timeout / 4
    return max(row_start(timeout) < in_a_row and in_a_row or -NEVER,
               if_held < seen.last_word and if_held or in_all)
end

-- When a key last heard at `beat` goes down, if time is clear from now on.
local function deadline(timeout, beat)
    if timeout == NEVER then
        return NEVER
    end
    return min(max(beat, row_start(timeout)) + timeout, now + beat - look_back(now, 2 * timeout))
end

local function forget_old_gaps()
    local longest = max(0, unpack(state.graces))
    for _, timeout in ipairs(state.timeouts) do
        longest = timeout < NEVER and max(longest, timeout) or longest
    end
    while state.gaps[1] and state.gaps[1].finish < look_back(now, 3 * longest) do
        table.remove(state.gaps, 1)
    end
end
