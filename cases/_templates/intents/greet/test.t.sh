t_A1() { [ "$(cat lib/greet.txt)" = 'Welcome aboard!' ]; }
