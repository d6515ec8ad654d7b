-- SPDX-License-Identifier: MIT
-- One exchange between a watcher and a shard: admit it, apply its changes, judge, and answer.

local PAGE = 4 * STEP -- of events: more than a run decides, so a reader gains on the writers

local function in_words(duration)
    return duration < NEVER and digits(duration / 1e3) .. ' ms' or 'never'
end

-- ---- Load the state. A shard that lacks a part starts afresh. ----

local version, packed = unpack(redis.call('HMGET', STATE, 'version', 'state'))
if version and version ~= '1' and version ~= '2' then
    return {err = 'REFUSED the monitor has layout version ' .. version ..
                  ', and this lapse reads 1 and 2'}
end
local time = redis.call('TIME')
wall = time[1] * 1e6 + time[2]
local parts, stored = version == '1' and 5 or 6, nil
local is_new = not packed or redis.call('EXISTS', unpack(KEYS, 1, parts)) < parts
if is_new then
    state = new_state(max(wall, earliest))
    state.shift = wall - state.clock
elseif version == '1' then
    stored = state_from_layout_1(cmsgpack.unpack(packed))
else
    state = cmsgpack.unpack(packed)
end
state.missing, state.last_word = state.missing or {}, state.last_word or 0 -- 0.2 writes neither
now = max(min(wall - state.shift, state.clock + LONGEST_STEP), state.clock + 1, earliest)
previous, state.gone_at = previous > 0 and previous or now - age, min(state.gone_at, now)

-- ---- Agree on the settings. Nothing is written for a watcher that is refused. ----
-- The higher rank wins. It is the time of a deliberate change; or else minus the time of the
-- monitor's making, so that running watchers outrank a stranger that finds the store empty.

local replaces = false
if rank ~= state.rank then
    if settings == '' then
        return {}
    end
    stored = stored or not is_new and redis.call('HGET', STATE, 'settings')
    replaces = stored ~= settings
    if rank ~= 0 and (is_new or rank > state.rank) then
        state.rank, dirty = rank, true
    elseif replaces and (is_new or imposes == 1) then
        state.rank = imposes == 1 and now or -now
    elseif replaces and rank ~= 0 and state.rank > now - age then
        return {state.rank, stored}
    elseif replaces then
        local _, patterns = string.gsub(stored, '\n.', '')
        return {err = 'SETTINGS the monitor has other settings: timeout ' ..
            in_words(state.timeouts[1]) .. ', forget ' .. in_words(state.forget) ..
            ', patterns ' .. patterns}
    end
end
if is_new or version == '1' or replaces then
    redis.call('HSET', STATE, 'version', 2, 'settings', replaces and settings or stored)
end
for _, key in ipairs(is_new and {unpack(KEYS, 2)} or version == '1' and {DUE, UNSORTED} or {}) do
    clear(key)
end
if replaces then
    take_settings(settings, state.rank)
    redis.call('ZUNIONSTORE', UNSORTED, 2, UNSORTED, DUE, 'AGGREGATE', 'MAX')
    redis.call('ZREMRANGEBYSCORE', DUE, '-inf', '(+inf') -- a migrating slot forbids a RENAME
    for key, watcher in pairs(state.watchers) do
        enrol(key, watcher, true)
    end
    state.sorting = true
    restart_silences(now, not is_new and 'the timeouts have changed' or nil)
end
step_clock()

-- ---- Admit the watcher, and take its changes ----

local me = state.watchers[id]
local lost = joined > 0 and (state.born > previous or state.serial < read_serial or
    (me and me.written < written) or (not me and now < written + patience()))
local missed_a_loss = joined > 0 and state.loss and state.loss.time > previous
local others, has_place = remove_absent_watchers()
if not has_place and not me then
    return {err = 'REFUSED the monitor has its limit of ' .. MAX_WATCHERS .. ' watchers'}
end
if joined == 0 then
    -- It goes on where its name stopped; or else where all did, unless others are reading on.
    local place = name ~= '' and redis.call('HGET', STATE, 'printed:' .. name)
    read_time, read_serial = unpack(place and cmsgpack.unpack(place)
        or name ~= '' and state.loss and {state.loss.time, state.loss.serial}
        or others > 0 and now < state.decided + 250e3 and {state.decided, state.serial}
        or state.printed)
    printed_time, printed_serial = read_time, read_serial
elseif lost then
    note_loss()
end
end_row(joined > 0 and previous + state.cap < now and now or min(doubt, now),
        label .. ' is late or lagging')
if lost or not me then
    enrol(id, {label = label, name = name ~= '' and name or nil}, joined > 0)
    me = state.watchers[id]
end

-- A watcher that has yet to read of a retirement might put the key back.
local applied = state.retired <= read_time
if applied and change_count > 0 then
    apply_changes()
elseif backlog == 0 and change_count > 0 then
    backlog = me.backlog > 0 and me.backlog or previous
end
if me.joined == joined then
    dirty = dirty or backlog > 0 or me.backlog > 0
    me.through, me.backlog = applied and max(me.through, min(through, now)) or me.through, backlog
end
if printed_serial ~= me.printed then
    me.printed, dirty = printed_serial, true
    if joined > 0 and printed_time >= state.printed[1] then
        state.printed = {printed_time, printed_serial}
    end
    if name ~= '' then
        redis.call('HSET', STATE, 'printed:' .. name, cmsgpack.pack({printed_time, printed_serial}))
    end
end

-- ---- Judge. A watcher decides no more than it has read, or it would fall off the stream. ----

if state.upgrade then
    move_living_records()
end
local unsorted = state.sorting and range(UNSORTED, '-inf', '(+inf', STEP) or {}
state.sorting = unsorted[1] ~= nil
state.woke = state.idle and now or state.woke
local seen, hearing, cause = survey_watchers()
local judges = may_judge == 1 and state.serial - read_serial < PAGE - STEP
local soonest, plain, busy = judge(judges and STEP or 0, seen)
busy = judges and (forget(seen) or busy) or state.upgrade ~= nil

local idle = soonest == NEVER and not state.sorting
if state.idle and not idle then
    for _, watcher in pairs(state.watchers) do
        watcher.expires = min(watcher.expires, now + patience())
    end
end
local period = idle and IDLE_PATIENCE / 3 or state.cap / 2
if dirty or idle ~= state.idle or soonest <= now or me.written + period < now or
    leaves == 1 or (idle and me.expires < now + IDLE_PATIENCE / 2) then
    state.idle, me.written, me.expires = idle, now, now + (idle and IDLE_PATIENCE or patience())
    if leaves == 1 then
        remove_watcher(id, now)
        state.cause = state.gone
    end
    forget_old_gaps()
    redis.call('HSET', STATE, 'state', cmsgpack.pack(state))
end

-- ---- Answer ----

local page = {}
if has_room == 1 and (state.decided > read_time or state.serial > read_serial) then
    local start = digits(read_time) .. '-' .. digits(read_serial + 1)
    page = redis.call('XRANGE', EVENTS, start, '+', 'COUNT', PAGE)
end
local reports, next_cursor = answer_question()
local awaited = size_of(DUE) + (state.sorting and size_of(UNSORTED) or 0)
local expected = state.graces[1] and redis.call('ZCOUNT', DUE, '-inf', '(0') or 0
local has_more = #page == PAGE or has_room == 0 and read_serial < state.serial
return as_answer{
    clock = now, wall = wall, rank = state.rank, joined = me.joined, written = me.written,
    roster = sum_roster(), gone_at = latest_going(), lost = (lost or missed_a_loss) and 1 or 0,
    applied = applied and 1 or 0, wake = busy and 0 or min(soonest, now + IDLE_PATIENCE),
    lag = max(now - plain, 0), hearing = idle and hearing == DOUBTFUL and CLEAR or hearing,
    deaf = state.deaf, expected = expected, alive = awaited - expected, down = size_of(DOWN),
    read_time = read_time, read_serial = min(read_serial, state.serial), serial = state.serial,
    has_more = has_more and 1 or 0, cause = idle and '' or cause, cursor = next_cursor,
    page = page, unsorted = unsorted, reports = reports}
