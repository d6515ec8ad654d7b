-- SPDX-License-Identifier: MIT
-- Work that any watcher does for all, a step at a time.

local function range(key, from, to, count)
    return redis.call('ZRANGEBYSCORE', key, from, to, 'WITHSCORES', 'LIMIT', 0, count)
end

-- Gives up to `room` verdicts. Returns the soonest deadline of the keys that are left, the soonest
-- that they would have in clear time, and whether it ran out of room.
local function judge(room, seen)
    local soonest, plain, full, from = NEVER, NEVER, false, -MAX_GRACES * SPAN
    while from < #state.timeouts * SPAN do
        local first = range(DUE, from, '(+inf', 1)
        if not first[1] then
            break
        end
        local class, oldest = split(tonumber(first[2]))
        local timeout = timeout_of(class)
        local limit = timeout < NEVER and verdict_limit(timeout, seen) or -NEVER
        if oldest < limit and room > 0 then
            local found = range(DUE, first[2], score_of(class, limit) - 1, room)
            for i = 1, #found, 2 do
                local _, time = split(tonumber(found[i + 1]))
                local beat = class < 0 and 0 or time
                announce_down(found[i], beat, timeout, time)
                put_down(found[i], beat)
            end
            room = room - max(#found / 2, 1)
        else
            soonest, plain = min(soonest, deadline(timeout, oldest)), min(plain, oldest + timeout)
            full, from = full or oldest < limit, (class + 1) * SPAN
        end
    end
    return soonest, plain, full
end

-- A key that is kept starts its wait again. A watcher with a backlog may have yet to say that it
-- keeps one. Returns whether to go on at once, which kept keys alone must not cause.
local function forget(seen)
    local found = state.forget < NEVER and range(DOWN, '-inf', now - state.forget, STEP) or {}
    local dropped = false
    for i = 1, #found, 2 do
        local ids = keepers_of(found[i])
        if ids and (ids ~= '' or seen.taken_in < now) then
            redis.call('ZADD', DOWN, now, found[i])
        else
            drop_key(found[i])
            dropped = true
        end
    end
    return dropped and #found == 2 * STEP
end

-- Returns a report of each key, and the cursor of the next part of a listing.
local function answer_question()
    local next_cursor, keys, reports = '0', {(select(2, cmsgpack.unpack(QUESTION)))}, {}
    if cursor ~= '' then
        next_cursor, keys = unpack(redis.call('ZSCAN', DOWN, cursor, 'COUNT', STEP))
    end
    for i = 1, #keys, 2 do
        local status, _, last, due = look_up(keys[i])
        if status then
            table.insert(reports, as_report{key = keys[i], status = status, last = last,
                deadline = due and due < NEVER and due + state.shift or 0})
        end
    end
    return reports, next_cursor
end
