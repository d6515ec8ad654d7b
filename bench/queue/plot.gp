# SPDX-License-Identifier: MIT
# gnuplot -c plot.gp CSV FOLDER draws peers.svg and structures.svg from bench_queue's table.
table = ARG1
folder = ARG2

rows(shape, workload, subject) = sprintf("< grep '^%s,%s,[0-9]*,%s,' '%s' | sort -t, -k3n", \
                                         shape, workload, subject, table)
subjects(shape) = system(sprintf("grep '^%s,' '%s' | cut -d, -f4 | awk '!seen[$0]++'", shape, table))
colours = "#d62828 #1b6ca8 #7a5195 #2a9d8f #e9a820 #8d6e63 #ef7fa9 #6c757d #76b041 #000000"

set datafile separator ","
set logscale xy
set grid lc rgb "#dddddd" dt 1
set border 3
set tics nomirror
unset mxtics
unset mytics
set xtics ("1" 1, "10" 10, "100" 100, "1k" 1e3, "10k" 1e4, "100k" 1e5, "1M" 1e6, "10M" 1e7)
set xlabel "timers"

# The timetable and the wheel come first, and are the thick lines.
style = 'with linespoints pt 7 ps 0.4 lw (i <= 2 ? 3.5 : 1.3) lc rgb word(colours, i) title name'
panel = 'plot for [i = 1:words(names)] name = word(names, i) rows(shape, workload, name) \
         using 3:5 '.style

set terminal svg size 980, 640 font "sans-serif,12" background "#ffffff"
set output folder."/peers.svg"
shape = "standard"
names = ""
do for [name in subjects(shape)] {
    if (!strstrt(name, "-") && name ne "heap" && !strstrt(name, "list")) { names = names." ".name }
}
set xrange [9:*]
set multiplot layout 2, 3 margins 0.08, 0.98, 0.08, 0.89 spacing 0.08, 0.15
do for [workload in "expire hold heartbeat restart cancel request"] {
    set title workload.", ns per operation" noenhanced
    set key at screen 0.5, 0.99 center top vertical maxrows 1 noenhanced
    if (workload ne "expire") { unset key }
    @panel
}
unset multiplot

if (subjects("operations") eq "") { exit }
set terminal svg size 980, 340 font "sans-serif,12" background "#ffffff"
set output folder."/structures.svg"
shape = "operations"
names = "timetable wheel heap sorted-list list"
set xrange [1:*]
set multiplot layout 1, 4 margins 0.06, 0.98, 0.16, 0.80 spacing 0.06, 0
set xtics ("1" 1, "100" 100, "10k" 1e4, "1M" 1e6)
set ytics ("0.1" 0.1, "1" 1, "10" 10, "100" 100, "1k" 1e3, "10k" 1e4, "100k" 1e5)
do for [workload in "start stop idle hold"] {
    set title (workload eq "idle" ? "idle tick" : workload eq "hold" ? "firing and restart" : workload).", ns"
    set key at screen 0.5, 0.99 center top vertical maxrows 1 noenhanced
    if (workload ne "start") { unset key }
    @panel
}
unset multiplot
