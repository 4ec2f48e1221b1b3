# Turns measurements into Markdown tables. With -v brief=1 they hold the goals alone, with -v table=1
# every library's times come as CSV, and with -v plot=1 come the samples of the plot.
# Input: goals.txt, then CSV of setting,library,role,case,size,pes,nanoseconds with a line for each
# round. A role is own, floor, peer or mpi.

BEGIN {
    heading["host"] = "One host"
    heading["tcp"] = "TCP on loopback"
    heading["busy"] = "One host, beside a busy process"
    split("host tcp busy", settings, " ")
    split("own floor peer mpi", roles, " ")
}

FNR == NR {
    if ($1 == "mean") {
        mean_goal[$2] = $3
        least_goal[$2] = $5
    } else if ($5 == "mean") {
        means[$1, ++n_means[$1]] = $3
        for (i = n_sizes[$1, $3] = split($4, field, ","); i > 0; i--)
            mean_size[$1, $3, i] = field[i]
    } else if ($0 !~ /^(#|$)/) {
        row = $1 SUBSEP $3 SUBSEP $4 SUBSEP $2
        goal_rows[++n_goals] = row
        has_goal[row] = 1
        for (i = 5; i < NF; i += 2)
            goal[row, $i] = $(i + 1)
    }
    next
}

/^# / && !noted[$0]++ {
    notes = notes substr($0, 3) "\n\n"
}

split($0, field, ",") == 7 && field[7] + 0 > 0 {
    row = field[1] SUBSEP field[4] SUBSEP field[5] SUBSEP field[6]
    if (!(row in seen)) {
        seen[row] = 1
        rows[++n_rows] = row
    }
    if (!(field[2] in role)) {
        role[field[2]] = field[3]
        found[++n_found] = field[2]
    }
    # Insertion keeps the rounds in order of time.
    cell = row SUBSEP field[2]
    for (i = ++rounds[cell]; i > 1 && times[cell, i - 1] > field[7] + 0; i--)
        times[cell, i] = times[cell, i - 1]
    times[cell, i] = field[7] + 0
}

# Noise only adds time, and lasts for whole turns, so the best round counts. 0 if there is none.
function best_time(row, library) {
    return times[row, library, 1] + 0
}

function fastest(row, wanted,    i, time, best) {
    for (i = 1; i <= n_libraries; i++) {
        time = role[libraries[i]] == wanted ? best_time(row, libraries[i]) : 0
        if (time && (!best || time < best))
            best = time
    }
    return best + 0
}

function digits(value) {
    return sprintf(value < 9.995 ? "%.2f" : value < 99.95 ? "%.1f" : "%.0f", value)
}

function scaled(value, step, names,    units, n, i) {
    n = split(names, units, " ")
    for (i = 1; i < n && value >= step; i++)
        value /= step
    return (step == 1024 ? sprintf("%.4g", value) : digits(value)) " " units[i]
}

function time_text(row, library,    cell, best, text) {
    cell = row SUBSEP library
    best = best_time(row, library)
    if (!best)
        return ""
    text = scaled(best, 1000, "ns µs ms s")
    if (rounds[cell] > 1)
        text = text sprintf(" +%.0f%%", 100 * (times[cell, rounds[cell]] - best) / best)
    return text
}

function ratio_text(above, below) {
    return above && below ? digits(above / below) : ""
}

function case_text(row,    part, text) {
    split(row, part, SUBSEP)
    text = part[2]
    if (part[3] + 0)
        text = text " " (part[2] ~ /threads/ ? part[3] : scaled(part[3] + 0, 1024, "B KiB MiB"))
    return text (part[4] == 2 ? "" : ", " part[4] " PEs")
}

function goal_text(row,    own, rival, other, text, unknown, missed) {
    own = fastest(row, "own")
    unknown = !own
    rival = (row, "mpi") in goal ? "mpi" : "peer"
    if ((row, rival) in goal) {
        other = fastest(row, rival)
        text = rival " " goal[row, rival]
        unknown = unknown || !other
        missed = own && other && other < own * goal[row, rival]
    }
    if ((row, "floor") in goal) {
        other = fastest(row, "floor")
        text = text (text == "" ? "" : ", ") "floor " goal[row, "floor"]
        unknown = unknown || !other
        missed = missed || (other && own > other * goal[row, "floor"])
    }
    if ((row, "under") in goal) {
        text = text (text == "" ? "" : ", ") "under " goal[row, "under"] " µs"
        missed = missed || own >= 1000 * goal[row, "under"]
    }
    verdict = missed ? "missed" : unknown ? "not judged" : "met"
    verdicts[verdict]++
    return text ": " (missed ? "**missed**" : verdict)
}

function fill_line(line, row, with_goal,    n, i, own) {
    own = fastest(row, "own")
    grid[line, ++n] = line ? case_text(row) : "Case"
    for (i = 1; i <= (brief ? 1 : n_libraries); i++)
        grid[line, ++n] = line ? time_text(row, libraries[i]) : libraries[i]
    grid[line, ++n] = line ? ratio_text(fastest(row, "peer"), own) : "peer / isomem"
    grid[line, ++n] = line ? ratio_text(fastest(row, "mpi"), own) : "MPI / isomem"
    grid[line, ++n] = line ? ratio_text(own, fastest(row, "floor")) : "isomem / floor"
    grid[line, ++n] = !with_goal ? "" : line ? goal_text(row) : "Goal"
    return n
}

# Some awks count bytes, and others characters.
function width_of(text) {
    gsub(/µ/, "x", text)
    return length(text)
}

function repeat(text, count,    result) {
    while (count-- > 0)
        result = result text
    return result
}

# Pads the cells, so that the table reads well in a terminal too, and leaves out empty columns.
function print_grid(lines, columns,    line, i, width, used, text, rule, pad, left) {
    for (i = 1; i <= columns; i++) {
        for (line = 0; line <= lines; line++) {
            if (width_of(grid[line, i]) > width[i])
                width[i] = width_of(grid[line, i])
            if (line && grid[line, i] != "")
                used[i] = 1
        }
    }
    for (line = 0; line <= lines; line++) {
        text = rule = "|"
        for (i = 1; i <= columns; i++) {
            if (!used[i])
                continue
            pad = repeat(" ", width[i] - width_of(grid[line, i]))
            left = i == 1 || i == columns
            text = text " " (left ? grid[line, i] pad : pad grid[line, i]) " |"
            rule = rule repeat("-", width[i] + 1) (left ? "-|" : ":|")
        }
        print text (line ? "" : "\n" rule)
    }
    print ""
}

function print_table(setting, with_goal,    lines, i, row) {
    for (i = 1; i <= (with_goal ? n_goals : n_rows); i++) {
        row = with_goal ? goal_rows[i] : rows[i]
        if (index(row, setting SUBSEP) == 1 && row in seen && (row in has_goal) == with_goal)
            fill_line(++lines, row, with_goal)
    }
    if (!lines)
        return
    print "### " heading[setting] (with_goal ? ": goals" : ": other cases") "\n"
    print_grid(lines, fill_line(0, "", with_goal))
}

# How many times as fast as the best of all other libraries; 0 if that is not known.
function lead(row,    own, peer, mpi) {
    own = fastest(row, "own")
    peer = fastest(row, "peer")
    mpi = fastest(row, "mpi")
    return own ? (mpi && (!peer || mpi < peer) ? mpi : peer) / own : 0
}

function judge(value, wanted, is_known) {
    verdict = !is_known ? "not judged" : value < wanted ? "missed" : "met"
    verdicts[verdict]++
    return digits(value) " (goal " wanted ": " (verdict == "missed" ? "**missed**" : verdict) ")"
}

# A line for each collective, and a column for each size of the first.
function print_means(setting,    line, name, i, row, ratio, columns, count, unknown, sum, least) {
    columns = 1 + n_sizes[setting, means[setting, 1]]
    grid[0, 1] = "Case"
    for (line = 1; line <= n_means[setting]; line++) {
        grid[line, 1] = name = means[setting, line]
        for (i = 1; i < columns; i++) {
            if (line == 1)
                grid[0, i + 1] = scaled(mean_size[setting, name, i] + 0, 1024, "B KiB MiB")
            grid[line, i + 1] = ""
            if (i > n_sizes[setting, name])
                continue
            row = setting SUBSEP name SUBSEP mean_size[setting, name, i] SUBSEP 2
            if (!(ratio = lead(row))) {
                unknown++
                continue
            }
            grid[line, i + 1] = digits(ratio) " (" scaled(fastest(row, "own"), 1000, "ns µs ms s") ")"
            sum += log(ratio)
            if (!count++ || ratio < least)
                least = ratio
        }
    }
    if (count < 2)
        return
    print "### " heading[setting] ": collectives against the best of all peers\n"
    print_grid(n_means[setting], columns)
    printf "Geometric mean %s; worst case %s.\n\n", judge(exp(sum / count), mean_goal[setting], !unknown),
           judge(least, least_goal[setting], !unknown)
}

function print_times(    i, j, part, cell, n) {
    print "setting,case,size,pes,library,median_ns,least_ns,most_ns"
    for (i = 1; i <= n_rows; i++) {
        split(rows[i], part, SUBSEP)
        for (j = 1; j <= n_libraries; j++) {
            cell = rows[i] SUBSEP libraries[j]
            if ((n = rounds[cell]))
                printf "%s,%s,%d,%d,%s,%.1f,%.1f,%.1f\n", part[1], part[2], part[3], part[4], libraries[j],
                       (times[cell, int((n + 1) / 2)] + times[cell, int(n / 2) + 1]) / 2,
                       times[cell, 1], times[cell, n]
        }
    }
}

function print_panel(setting, name, kind, title,    i, j, part, time) {
    for (j = 1; j <= n_libraries; j++) {
        for (i = 1; i <= n_rows; i++) {
            split(rows[i], part, SUBSEP)
            time = best_time(rows[i], libraries[j])
            if (part[1] == setting && part[2] == name && part[4] == 2 && time)
                printf "%s: %s\t%s\t%s\t%d\t%.3f\n", heading[setting], title, kind, libraries[j],
                       part[3], time
        }
    }
}

# Puts the rows of each case together, in order of PEs and then of size.
function sort_rows(    i, j, part, first, key, row) {
    for (i = 1; i <= n_rows; i++) {
        row = rows[i]
        split(row, part, SUBSEP)
        if (!(part[2] in first))
            first[part[2]] = i
        key[row] = sprintf("k%6d %6d %12d", part[4], first[part[2]], part[3])
        for (j = i; j > 1 && key[rows[j - 1]] > key[row]; j--)
            rows[j] = rows[j - 1]
        rows[j] = row
    }
}

END {
    for (r = 1; r in roles; r++)
        for (f = 1; f <= n_found; f++)
            if (role[found[f]] == roles[r])
                libraries[++n_libraries] = found[f]
    sort_rows()
    if (plot) {
        print_panel("host", "put_fresh", "time", "put, read and answered")
        print_panel("tcp", "put_quiet", "time", "put and quiet")
        print_panel("host", "put", "rate", "stream of puts")
        print_panel("tcp", "put", "rate", "stream of puts")
        print_panel("host", "allreduce", "time", "all-reduce")
        print_panel("tcp", "allreduce", "time", "all-reduce")
        exit
    }
    if (table) {
        print_times()
        exit
    }
    printf "%s", notes
    for (s = 1; s in settings; s++)
        print_means(settings[s])
    for (with = 1; with >= (brief ? 1 : 0); with--)
        for (s = 1; s in settings; s++)
            print_table(settings[s], with)
    printf "Goals: %d met, %d missed, %d not judged for want of a measurement.\n", verdicts["met"],
           verdicts["missed"], verdicts["not judged"]
}
