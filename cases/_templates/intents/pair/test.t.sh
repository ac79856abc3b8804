t_A1() { [ "$(cat lib/port.txt)" = red ]; }
t_A2() { [ "$(cat lib/starboard.txt)" = green ]; }
